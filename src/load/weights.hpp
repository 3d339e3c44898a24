#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/examples.hpp"
#include "load/truth.hpp"

namespace polytome {

/// The summed weights of some rows.
struct ClassTotals {
  ClassTotals(std::size_t classes, Task task)
      : positive(classes), negative(task == Task::multilabel ? classes : 0) {}
  ClassTotals(const Examples& examples, Rows rows);
  void add(const Truth& truth, std::size_t row, double weight);

  double all = 0;
  std::vector<double> positive;  // There is one for each class,
  std::vector<double> negative;  // and here one for each label of a multi-label target.
};

/// What the `class_weight` option means for a run. Each list is empty where it does not apply.
struct ClassWeights {
  ClassWeights() = default;
  ClassWeights(const Options& options, const ModelParts& model, const ClassTotals& totals);

  std::vector<float> given;    // There is one per class. The automatic model only decides by them.
  std::vector<float> of_rows;  // A row's weight is multiplied by that of its class.
  std::vector<float> of_positives;  // For multi-label, each weighs one label's positive rows.
};

/// Returns each row's own weight times its class's, or nothing where all are 1.
std::vector<float> row_weights(const Examples& examples, Rows rows,
                               std::span<const float> class_weights);

/// Scales the weights to a mean of 1 over `rows`, and returns the sum that they had.
double normalize(std::vector<float>& weights, Rows rows);

}  // namespace polytome
