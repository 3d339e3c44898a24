// These functions write a model's encoder as ONNX. docs/model-file.md has the formulas.
#pragma once

#include "export/graph.hpp"
#include "polytome/model.hpp"

namespace polytome {

/// Declares the graph's inputs, and returns the networks' inputs as [rows][inputs] of float.
Value add_encoder(OnnxGraph& graph, const ModelParts& model,
                  const std::optional<std::string>& backbone);

/// Declares an input of pictures of any size, and returns their features as [rows][features] of
/// float.
Value add_picture_features(OnnxGraph& graph, const ImageEncoding& encoding,
                           const std::optional<std::string>& backbone);

}  // namespace polytome
