#pragma once

#include "readers/csv_records.hpp"
#include "readers/reader.hpp"

namespace polytome {

struct CsvLayout {
  Dialect dialect;
  Header header;
  std::string header_record;
  std::size_t first_line = 1;
};

/// Finds the delimiter, the header and each column's notation from the file's first rows, and
/// leaves the file at its first row of data.
CsvLayout find_layout(InputFile& file, const ReadRequest& request, bool from_sheet);

/// Throws the DataError for text that is not UTF-8.
[[noreturn]] void refuse_encoding(std::string_view where, std::string_view text);

}  // namespace polytome
