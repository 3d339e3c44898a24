#pragma once

#include "polytome/train.hpp"

namespace polytome {

/// Returns DecisionRule::costs for the model's classes.
std::vector<float> cost_matrix(std::span<const Cost> costs, const ModelParts& model);

}  // namespace polytome
