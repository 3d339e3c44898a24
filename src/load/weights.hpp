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
  std::vector<double> positive;  // per class
  std::vector<double> negative;  // per label, for multi-label
};

/// One weight per class from the `class_weight` option, which must be given. For multi-label, each
/// is the weight of a label's positive rows.
std::vector<float> class_weights(std::span<const std::string> option,
                                 const std::vector<std::string>& classes,
                                 const ClassTotals& totals);

/// Each row's own weight times its class's; empty where all are 1.
std::vector<float> row_weights(const Examples& examples, Rows rows,
                               std::span<const float> class_weights);

/// Scales the weights to a mean of 1 over `rows`, and returns the sum that they had.
double normalize(std::vector<float>& weights, Rows rows);

}  // namespace polytome
