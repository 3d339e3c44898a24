#pragma once

#include <string_view>

#include "base/input_file.hpp"
#include "readers/reader.hpp"

namespace polytome {

/// `start` must be the file's first four bytes.
bool looks_like_idx(std::string_view start);

/// Reads MNIST's format: one column per pixel, then `label` if a labels file is beside `path`.
std::unique_ptr<Reader> open_idx(InputFile file, const std::filesystem::path& path);

}  // namespace polytome
