#pragma once

#include <string>

#include "polytome/model.hpp"

namespace polytome {

ModelKind kind_of(const ModelParts& model);

/// Returns a phrase such as "softmax regression" or "a calibrated blend of 8 networks".
std::string describe_architecture(const ModelParts& model);

/// Returns a phrase such as "1,455 rows, 27 features, 7 classes".
std::string describe_size(const ModelParts& model, std::size_t rows);

/// Says how training ended, with the scores of the weights that were kept.
std::string describe_outcome(const ModelParts& model);

}  // namespace polytome
