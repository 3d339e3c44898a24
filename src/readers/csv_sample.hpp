// A CSV file's layout is inferred from a sample of its first rows.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "readers/csv_records.hpp"

namespace polytome {

struct SampleRow {
  std::string_view record;  // This is the row's raw text.
  std::size_t line = 0;
  std::size_t next_line = 0;
  std::string unquoted;  // The cells point into this string.
  std::vector<std::string_view> cells;
  std::vector<bool> quoted;
  std::size_t filled = 0;  // This many cells are not empty.
  std::size_t extent = 0;  // This index is one past the last non-empty cell.

  [[nodiscard]] std::string_view cell(std::size_t column) const {
    return column < cells.size() ? cells[column] : "";
  }
};

using Sample = std::deque<SampleRow>;

/// Returns the file's start, with a few whole lines if it has them. A line end is added at EOF.
std::string sample_text(InputFile& file, char line_end);

/// Returns up to `most` whole, non-blank records of `text`. A row that exceeds the column limit
/// keeps only one cell past the limit.
Sample split_sample(std::string_view text, const Dialect& dialect, std::size_t most);

/// Returns the commonest number of cells, and how many rows have it. The earlier row wins a tie.
std::pair<std::size_t, std::size_t> usual_width(const Sample& sample);

/// Returns the delimiter under which the most rows have the same number of cells.
char find_delimiter(std::string_view text, Dialect dialect);

}  // namespace polytome
