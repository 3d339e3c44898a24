#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/examples.hpp"
#include "load/truth.hpp"

namespace polytome {

/// Sums the weights of some rows by class.
struct ClassTotals {
  ClassTotals(std::size_t classes, Task task)
      : positive(classes), negative(task == Task::multilabel ? classes : 0) {}
  ClassTotals(const Examples& examples, Rows rows);
  void add(const Truth& truth, std::size_t row, double weight);

  double all = 0;
  std::vector<double> positive;  // Each class has a sum.
  std::vector<double> negative;  // For multi-label only, each label has a sum.
};

/// Holds what the `class_weight` option means for a run. A list that does not apply is empty.
struct ClassWeights {
  ClassWeights() = default;
  ClassWeights(const Options& options, const ModelParts& model, const ClassTotals& totals);

  std::vector<float> given;    // Each class has one. The automatic model uses them only to decide.
  std::vector<float> of_rows;  // A row's weight is multiplied by that of its class.
  std::vector<float> of_positives;  // For multi-label, each weighs one label's positive rows.
};

/// Returns each row's own weight times its class's, or nothing where all are 1.
std::vector<float> row_weights(const Examples& examples, Rows rows,
                               std::span<const float> class_weights);

/// Scales the weights to a mean of 1 over `rows`, and returns the sum that they had.
double normalize(std::vector<float>& weights, Rows rows);

}  // namespace polytome
