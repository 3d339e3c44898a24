#pragma once

#include <span>

#include "polytome/model.hpp"

namespace polytome {

/// Throws a UsageError unless the layers connect and `copies` of them are within the limits.
/// Returns the number of parameters in one copy.
std::size_t check_layers(std::span<const Layer> layers, std::size_t copies = 1);

/// Throws unless the parts make a model that can predict and be saved.
void check_parts(const ModelParts& parts);

}  // namespace polytome
