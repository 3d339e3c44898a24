#pragma once

#include "base/input_file.hpp"
#include "readers/reader.hpp"

namespace polytome {

bool looks_like_libsvm(std::string_view start);

/// Lines of "LABELS INDEX:VALUE ...", as sparse features and one column, `label`. Indices have
/// Selection::index_base taken off, so one may be −1.
std::unique_ptr<Reader> open_libsvm(InputFile file);

}  // namespace polytome
