// These functions find the original columns that a model relies on. They show what the model does,
// not what causes the label, and redundant columns split their effect between them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "polytome/evaluate.hpp"

namespace polytome {

/// Both vectors are [rows][count], with the largest effect first.
struct Reasons {
  /// Each is an index into the model's features, or −1 once no more features matter in the row.
  std::vector<std::int32_t> features;
  /// An effect is how far the column's value, in place of a typical one, raises the log-odds of the
  /// predicted class or, for multi-label, of the likeliest label.
  std::vector<float> effects;
};

/// Finds the `count` columns with the largest effect in each row. The arrays need no targets.
Reasons explain(const Model& model, const Arrays& rows, std::size_t count, std::size_t threads = 0);

/// Measures how much worse the model gets when one column is shuffled.
struct Importance {
  std::string column;
  double log_loss = 0;  ///< The log loss rises by this much, with the standard error below.
  double standard_error = 0;
  double accuracy = 0;  ///< The accuracy, which for multi-label is per label, falls by this much.
};

/// Scores each feature, in the model's order. The rows are held in memory; large data is sampled.
std::vector<Importance> permutation_importance(const Model& model, const Data& data,
                                               const EvaluateOptions& options = {});

/// Both formats list the most important column first.
std::string importance_to_text(std::vector<Importance> columns);
std::string importance_to_json(std::vector<Importance> columns);

}  // namespace polytome
