#pragma once

#include "base/input_file.hpp"
#include "readers/reader.hpp"

namespace polytome {

/// Reads CSV, which must be UTF-8 with no byte-order mark. Dialect explains `from_sheet`.
std::unique_ptr<Reader> open_csv(InputFile file, const ReadRequest& request,
                                 bool from_sheet = false);

}  // namespace polytome
