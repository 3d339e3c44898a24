// Files of earlier format versions are upgraded here, so that no other code knows of them.
#pragma once

#include "store/safetensors.hpp"

namespace polytome {

inline constexpr int model_version = 2;
inline constexpr const char* checkpoint_version = "2";

/// Both return false if the file's version is unknown.
bool migrate_model(TensorFile& file);
bool migrate_checkpoint(TensorFile& file);

}  // namespace polytome
