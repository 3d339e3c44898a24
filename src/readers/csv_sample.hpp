// The first rows of a CSV file, from which its layout is found.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "readers/csv_records.hpp"

namespace polytome {

struct SampleRow {
  std::string_view record;  // As it is in the file.
  std::size_t line = 0;
  std::size_t next_line = 0;
  std::string unquoted;  // What the cells point into.
  std::vector<std::string_view> cells;
  std::vector<bool> quoted;
  std::size_t filled = 0;  // The cells that are not empty,
  std::size_t extent = 0;  // and one past the last of them.

  [[nodiscard]] std::string_view cell(std::size_t column) const {
    return column < cells.size() ? cells[column] : "";
  }
};

using Sample = std::deque<SampleRow>;

/// The file's start, with a few whole lines if it has them. A line end is added at the file's end.
std::string sample_text(InputFile& file, char line_end);

/// Up to `most` of the whole records in `text` that are not blank. Cells past the limit on columns
/// are left out, all but one.
Sample split_sample(std::string_view text, const Dialect& dialect, std::size_t most);

/// The commonest number of cells, and how many rows have it. Ties go to the earlier row.
std::pair<std::size_t, std::size_t> usual_width(const Sample& sample);

/// The delimiter that gives the most rows one width.
char find_delimiter(std::string_view text, Dialect dialect);

}  // namespace polytome
