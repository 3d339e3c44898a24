// The encoder's part of the model file.
#pragma once

#include "model/json.hpp"
#include "store/safetensors.hpp"

namespace polytome {

/// "affine", "table" or "sparse"
std::string_view encoder_kind(const Encoder& encoder);

/// Everything but the tensors.
Json json_of(const Encoder& encoder);

/// The file borrows the encoder's tensors.
void write_encoder(const Encoder& encoder, TensorFile& file);

Encoder read_encoder(const nlohmann::json& json, const TensorFile& file);

}  // namespace polytome
