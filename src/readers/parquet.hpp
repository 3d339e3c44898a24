#pragma once

#include "readers/reader.hpp"

namespace polytome {

/// Through modules/parquet.cpp, which is loaded only now, and which not every build has.
std::unique_ptr<Reader> open_parquet(const std::filesystem::path& path, const std::string& source,
                                     const ReadOptions& options);

}  // namespace polytome
