// These functions read and write the encoder's part of the model file.
#pragma once

#include "model/json.hpp"
#include "store/safetensors.hpp"

namespace polytome {

/// Returns "affine", "image", "table" or "sparse".
std::string_view encoder_kind(const Encoder& encoder);

/// Returns everything but the tensors.
Json json_of(const Encoder& encoder);

/// The file borrows the encoder's tensors.
void write_encoder(const Encoder& encoder, TensorFile& file);

Encoder read_encoder(const nlohmann::json& json, const TensorFile& file);

}  // namespace polytome
