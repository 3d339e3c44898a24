// What the automatic model learned about itself from held-out rows.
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
  double log_loss = 0;  ///< On the held-out rows, calibrated.
  double share = 0;     ///< Its weight in the final blend, as a fraction.
};

/// What automatic training learned from rows that the members did not train on.
struct Validation {
  std::size_t rows = 0;
  std::string method;  ///< Such as "6-fold cross-validation".
  std::vector<Estimate> scores;
  std::vector<Candidate> candidates;
  /// For prediction sets: ascending quantiles of the probability that each class got where it was
  /// true, and then those of all classes together.
  std::vector<std::vector<float>> quantiles;
};

}  // namespace polytome
