#include "readers/csv_sample.hpp"

#include <algorithm>
#include <map>

#include "base/limits.hpp"

namespace polytome {

std::string sample_text(InputFile& file, char line_end) {
  constexpr std::size_t least_lines = 40;
  constexpr std::size_t ample_bytes = std::size_t{2} << 20;
  for (std::size_t wanted = std::size_t{128} << 10;; wanted *= 2) {
    const std::string_view text = file.peek(wanted);
    if (text.size() < wanted) return std::string(text) + line_end;
    const std::size_t lines = std::ranges::count(text, line_end);
    if (lines >= (wanted < ample_bytes ? least_lines : 3) || wanted >= limits::record_bytes) {
      return std::string(text);
    }
  }
}

Sample split_sample(std::string_view text, const Dialect& dialect, std::size_t most) {
  Sample sample;
  const char* const stop = text.data() + text.size();
  std::size_t line = 1;
  for (const char* begin = text.data(); begin < stop && sample.size() < most;) {
    std::size_t lines = 0;
    const char* end = record_end(begin, stop, dialect, lines);
    if (end == nullptr) break;
    std::string_view record(begin, end);
    if (record.ends_with('\r')) record.remove_suffix(1);
    begin = end + 1;
    line += lines;
    if (is_blank(record, dialect.delimiter)) continue;

    SampleRow& row =
        sample.emplace_back(SampleRow{record, line - lines, line, std::string(record)});
    const char* last = row.unquoted.data() + row.unquoted.size();
    for (char* cursor = row.unquoted.data(); cursor <= last && row.cells.size() <= limits::columns;
         ++cursor) {
      row.quoted.push_back(is_quoted(cursor, last));
      row.cells.push_back(next_cell(cursor, last, dialect.delimiter));
      if (row.cells.back().empty()) continue;
      ++row.filled;
      row.extent = row.cells.size();
    }
    if (row.cells.size() > limits::columns) break;
  }
  return sample;
}

std::pair<std::size_t, std::size_t> usual_width(const Sample& sample) {
  std::map<std::size_t, std::size_t> counts;
  for (const SampleRow& row : sample) ++counts[row.cells.size()];
  // Lines of a title may outnumber the rows of a short table.
  if (!sample.empty() && counts[sample.back().cells.size()] > 1 && counts.contains(1)) {
    const auto is_title = [](const SampleRow& row) { return row.cells.size() == 1; };
    if (std::ranges::is_partitioned(sample, is_title) && counts.size() > 1) counts[1] = 0;
  }
  std::pair<std::size_t, std::size_t> best;
  for (const SampleRow& row : sample) {
    const std::size_t width = row.cells.size();
    if (counts[width] > best.second) best = {width, counts[width]};
  }
  return best;
}

char find_delimiter(std::string_view text, Dialect dialect) {
  constexpr std::size_t rows = 100;
  char best = ',';
  std::size_t most_rows = 0;
  // A comma comes last, so that it loses a tie with the semicolons between decimal commas.
  for (const char delimiter : {'\t', ';', '|', ','}) {
    if (!text.contains(delimiter)) continue;
    dialect.delimiter = delimiter;
    const auto [width, count] = usual_width(split_sample(text, dialect, rows));
    if (width > 1 && count > most_rows) std::tie(best, most_rows) = std::pair(delimiter, count);
  }
  return best;
}

}  // namespace polytome
