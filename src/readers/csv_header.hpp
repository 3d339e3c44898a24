#pragma once

#include "readers/csv_sample.hpp"
#include "readers/reader.hpp"

namespace polytome {

struct TableStart {
  std::size_t row = 0;  // This is the header or the first data row. Earlier rows are titles.
  bool is_header = true;
};

/// `width` is the usual number of cells in a row. `source` is for messages.
TableStart find_table_start(const Sample& sample, std::size_t width, const ReadRequest& request,
                            bool from_sheet, const std::string& source);

}  // namespace polytome
