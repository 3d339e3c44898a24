#pragma once

#include "base/input_file.hpp"
#include "readers/reader.hpp"

namespace polytome {

std::unique_ptr<Reader> open_csv(InputFile file);

}  // namespace polytome
