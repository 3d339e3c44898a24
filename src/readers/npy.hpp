#pragma once

#include "base/input_file.hpp"
#include "readers/reader.hpp"

namespace polytome {

/// NumPy's file of one numeric array, as a table with no header. Further axes are flattened.
std::unique_ptr<Reader> open_npy(InputFile file);

}  // namespace polytome
