#pragma once

#include "base/input_file.hpp"

namespace polytome {

/// Decompresses a file that starts with a gzip or zstd signature, and returns whether it did.
bool unpack(InputFile& file);

/// Converts text from an encoding that iconv knows to UTF-8.
void convert_to_utf8(InputFile& file, const std::string& encoding);

/// Throws a DataError if `packed` bytes have expanded to more `unpacked` bytes than is allowed.
void check_growth(const std::string& name, std::size_t packed, std::size_t unpacked);

}  // namespace polytome
