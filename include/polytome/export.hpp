#pragma once

#include <optional>
#include <string>

#include "polytome/model.hpp"

namespace polytome {

/// Returns an ONNX file that takes raw columns and gives `label` and `probabilities`;
/// docs/deployment.md describes it. A model that was trained with a `backbone` needs that file,
/// which the result embeds. Throws a DataError that names whatever ONNX cannot express.
std::string to_onnx(const Model& model, const std::optional<std::string>& backbone = std::nullopt);

}  // namespace polytome
