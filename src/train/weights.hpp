#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/examples.hpp"

namespace polytome {

/// One weight per class from the `class_weight` option, or none without it. For multi-label, each
/// is the weight of a label's positive rows.
std::vector<float> class_weights(std::span<const std::string> option, const Examples& examples,
                                 Rows rows);

/// Each row's own weight times its class's; empty where all are 1.
std::vector<float> row_weights(const Examples& examples, Rows rows,
                               std::span<const float> class_weights);

/// Scales the weights to a mean of 1 over `rows`, and returns the sum that they had.
double normalize(std::vector<float>& weights, Rows rows);

}  // namespace polytome
