#pragma once

#include "readers/reader.hpp"

namespace polytome {

/// Reads the first visible sheet of an Excel workbook. Formulas give their stored results.
std::unique_ptr<Reader> open_xlsx(const std::filesystem::path& path, const std::string& source,
                                  ReadRequest request);

}  // namespace polytome
