#pragma once

#include "base/input_file.hpp"

namespace polytome {

/// Unpacks gzip or zstd, if the file starts as one of them. Returns whether it does.
bool unpack(InputFile& file);

/// Converts text from an encoding that iconv knows to UTF-8.
void convert_to_utf8(InputFile& file, const std::string& encoding);

/// Throws a DataError if `packed` bytes have grown past the limit.
void check_growth(const std::string& name, std::size_t packed, std::size_t unpacked);

}  // namespace polytome
