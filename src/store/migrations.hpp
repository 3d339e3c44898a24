// Files of earlier format versions are brought up to date here, so that no other code knows of
// them.
#pragma once

#include "store/safetensors.hpp"

namespace polytome {

inline constexpr const char* checkpoint_version = "2";

/// Returns false if the checkpoint's version is unknown.
bool migrate_checkpoint(TensorFile& file);

}  // namespace polytome
