#pragma once

#include "base/input_file.hpp"
#include "readers/reader.hpp"

namespace polytome {

/// Reads a numeric .npy array as a table with no header. Axes after the first are flattened.
std::unique_ptr<Reader> open_npy(InputFile file);

}  // namespace polytome
