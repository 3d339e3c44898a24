#pragma once

#include "readers/reader.hpp"

namespace polytome {

/// Reads Parquet through modules/parquet.cpp, which loads on first use. Not every build has it.
std::unique_ptr<Reader> open_parquet(const std::filesystem::path& path, const std::string& source,
                                     const ReadOptions& options);

}  // namespace polytome
