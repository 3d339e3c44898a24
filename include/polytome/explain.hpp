// Which of the original columns a model relies on. Both functions show what the model does, not
// what causes the label, and columns that stand in for each other share their weight.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "polytome/evaluate.hpp"

namespace polytome {

/// Each is [rows][count], with the largest effect first.
struct Reasons {
  /// Indices into the model's features; −1 where the row has no more that matter.
  std::vector<std::int32_t> features;
  /// How far the column's value, in place of a typical one, raises the log-odds of the predicted
  /// class or, for multi-label, of the likeliest label.
  std::vector<float> effects;
};

/// The `count` columns that weigh most in each row. The arrays need no targets.
Reasons explain(const Model& model, const Arrays& rows, std::size_t count, std::size_t threads = 0);

/// How much worse the model gets when one column is shuffled.
struct Importance {
  std::string column;
  double log_loss = 0;  ///< The rise, and its standard error.
  double standard_error = 0;
  double accuracy = 0;  ///< The fall; for multi-label, per label.
};

/// For each feature, in the model's order. The data is held in memory, and a large set is sampled.
std::vector<Importance> permutation_importance(const Model& model, const Data& data,
                                               const EvaluateOptions& options = {});

/// The most important first.
std::string importance_to_text(std::vector<Importance> columns);
std::string importance_to_json(std::vector<Importance> columns);

}  // namespace polytome
