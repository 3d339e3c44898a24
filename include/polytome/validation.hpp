// These types hold the automatic model's scores on held-out rows.
#pragma once

#include <string>
#include <vector>

#include "polytome/encoder.hpp"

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

/// A fact about the training data that bears on how far the model or its scores can be trusted.
struct Caveat {
  enum class Kind {
    copies_label,          ///< The column's values and the classes pair off one to one.
    settles_label,         ///< The column alone gets nearly every row right.
    blank_for_one_class,   ///< Only rows of one class leave the column blank,
    filled_for_one_class,  ///< or only they fill it.
    held_out_by_subject,   ///< The column's values each have one label, and were held out whole.
    subject_left_out,      ///< The same holds, and the column is not a feature.
    counter_ignored,       ///< The column of a matrix numbers its rows, and has no effect.
    never_held_out,        ///< These `count` rows are the only ones of their classes.
    separated_classes      ///< The classes leave an unpenalized linear model with no optimum.
  };

  Kind kind = Kind::copies_label;
  std::string column;
  std::vector<std::string> classes;
  std::size_t count = 0;
  ColumnType type = ColumnType::number;  ///< A subject's column had this type.
};

}  // namespace polytome
