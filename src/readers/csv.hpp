#pragma once

#include "base/input_file.hpp"
#include "readers/reader.hpp"

namespace polytome {

/// UTF-8 text with no byte-order mark. `from_sheet` is as in Dialect.
std::unique_ptr<Reader> open_csv(InputFile file, const ReadRequest& request,
                                 bool from_sheet = false);

}  // namespace polytome
