#pragma once

#include "base/input_file.hpp"
#include "readers/reader.hpp"

namespace polytome {

bool looks_like_libsvm(std::string_view start);

/// Reads lines of "LABELS INDEX:VALUE ..." as sparse features and one column, `label`.
/// Selection::index_base is subtracted from each index, so an index may become −1.
std::unique_ptr<Reader> open_libsvm(InputFile file);

}  // namespace polytome
