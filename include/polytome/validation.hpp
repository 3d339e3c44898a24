// These types hold the automatic model's scores on held-out rows.
#pragma once

#include <string>
#include <vector>

namespace polytome {

/// A score on held-out rows, with its 95% interval, beside that of a model that ignores the
/// features.
struct Estimate {
  std::string name;
  double value = 0;
  double low = 0;
  double high = 0;
  double baseline = 0;
};

/// A kind of model that automatic training tried.
struct Candidate {
  std::string name;
  double log_loss = 0;  ///< The loss is measured on the held-out rows, after calibration.
  double share = 0;     ///< This is the candidate's blend weight, from 0 to 1.
};

/// Holds what automatic training measured on rows that the members did not train on.
struct Validation {
  std::size_t rows = 0;
  std::string method;  ///< An example is "6-fold cross-validation".
  std::vector<Estimate> scores;
  std::vector<Candidate> candidates;
  /// Prediction sets use these ascending quantiles of the probability given to the true class.
  /// There is a list for each class, and a last one for all classes together.
  std::vector<std::vector<float>> quantiles;
};

}  // namespace polytome
