#include "readers/csv_layout.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/survey.hpp"
#include "readers/csv_header.hpp"

namespace polytome {
namespace {

constexpr std::size_t most_sample_rows = 2000;

/// The classic Mac ends lines in a carriage return alone.
char find_line_end(InputFile& file) {
  const std::string_view start = file.peek(chunk_bytes);
  const std::size_t at = std::min(start.find_first_of("\r\n"), start.size());
  const bool bare_return = at + 1 < start.size() && start[at] == '\r' && start[at + 1] != '\n';
  return bare_return && std::ranges::count(start, '\r') > std::ranges::count(start, '\n') ? '\r'
                                                                                          : '\n';
}

/// Consumes Excel's "sep=;" line, if there is one, and returns its delimiter.
std::optional<char> take_separator_line(InputFile& file, char line_end) {
  const std::string_view start = file.peek(256);
  const std::string_view line = start.substr(0, start.find(line_end));
  const std::string_view text = line.substr(line.starts_with('"') ? 1 : 0);
  if (text.size() < 5 || !equal_ignoring_case(text.substr(0, 4), "sep=") ||
      text.find_first_not_of(std::string("\"\r") + text[4], 4) != std::string_view::npos ||
      !std::string_view(",;\t|:").contains(text[4])) {
    return std::nullopt;
  }
  const char delimiter = text[4];
  file.skip(line.size());  // The line's end stays, so that rows keep their numbers.
  return delimiter;
}

/// Throws for a file with no usable first record. The splitter reports the cause where it can.
[[noreturn]] void refuse_start(InputFile& file, const Dialect& dialect) {
  const std::string name = file.name();
  if (Chunk chunk; RecordSplitter(std::move(file), dialect).next(chunk, 1, 0)) {
    fail("{}, row {}: the first row is too long or comes too late; check for a stray quote", name,
         chunk.row_places[0]);
  }
  fail("{} is empty", name);
}

/// Names the columns from the header row. Row names and blank columns get an empty name.
void name_columns(const SampleRow& row, bool lacks_first, std::span<const Survey> surveys,
                  Header& header) {
  std::unordered_set<std::string> seen;
  for (std::size_t j = 0; j < surveys.size(); ++j) {
    const std::string_view cell = lacks_first && j == 0 ? "" : row.cell(lacks_first ? j - 1 : j);
    if (!is_utf8(cell)) refuse_encoding(header.source + ", in the header", cell);
    std::string name = composed(cell);
    if (name.empty() && surveys[j].filled() > 0) {
      if (j == 0)
        header.notes.emplace_back("Left out the unnamed first column, which holds row names");
      if (j > 0) name = fmt::format("column{}", j + 1);
    }
    if (!name.empty() && !seen.insert(name).second) {
      fail("{}: two columns are named {}; rename one", header.source, quote(name));
    }
    header.columns.push_back(std::move(name));
  }
}

bool is_quoted_as_by_r(const Sample& body, std::size_t column) {
  bool any = false;
  for (const SampleRow& row : body) {
    if (row.cell(column).empty()) continue;
    if (!row.quoted[column] && row.cells[column] != "NA") return false;
    any = any || row.quoted[column];
  }
  return any;
}

/// Returns whether the rows have one more cell than the header, and their first cells all differ.
bool has_unheaded_row_names(const SampleRow& header, const Sample& body) {
  std::unordered_set<std::string_view> names;
  bool uses_last = false;
  for (const SampleRow& row : body) {
    if (row.cells.size() != header.cells.size() + 1 || !names.insert(row.cells[0]).second) {
      return false;
    }
    uses_last = uses_last || row.extent == row.cells.size();
  }
  return uses_last && (header.quoted[0] || body.size() > 2);
}

}  // namespace

CsvLayout find_layout(InputFile& file, const ReadRequest& request, bool from_sheet) {
  CsvLayout layout{
      .dialect = {.line_end = from_sheet ? '\n' : find_line_end(file), .from_sheet = from_sheet},
      .header = {.source = file.name()}};
  Dialect& dialect = layout.dialect;
  Header& header = layout.header;
  std::optional<char> delimiter = from_sheet ? ',' : take_separator_line(file, dialect.line_end);
  if (const auto& given = request.options.delimiter; given && !from_sheet) {
    delimiter = *given == "tab" ? '\t' : given->front();
  }
  const std::string text = sample_text(file, dialect.line_end);
  dialect.delimiter = delimiter ? *delimiter : find_delimiter(text, dialect);
  Sample sample = split_sample(text, dialect, most_sample_rows);
  if (sample.empty()) refuse_start(file, dialect);
  if (sample.back().cells.size() > limits::columns) {
    fail("{} has more than {} columns", header.source, with_commas(limits::columns));
  }

  const TableStart start =
      find_table_start(sample, usual_width(sample).first, request, from_sheet, header.source);
  if (start.row > 0) {
    header.warnings.push_back(fmt::format("{}: skipped {} above the table, starting with {}",
                                          header.source, count_of(start.row, "row"),
                                          quote(sample[0].record)));
  }
  for (std::size_t r = 0; r < start.row; ++r) sample.pop_front();
  const std::string_view first = sample[0].record;
  const std::size_t offset = first.data() - text.data();
  // What is left of the header's line is a blank record.
  layout.first_line = start.is_header ? sample[0].next_line - 1 : sample[0].line;
  file.skip(start.is_header ? offset + first.size() : offset);
  const Sample top = split_sample(std::string_view(text).substr(offset), dialect, 1);
  const SampleRow& names = top[0];
  std::size_t width = names.extent;
  if (start.is_header) sample.pop_front();
  // A row of data may equal a header of numbers, or of one word.
  if (start.is_header && names.filled > 1 && !parse_number(names.cells[width - 1])) {
    layout.header_record = first;
  }

  const bool lacks_first = start.is_header && !from_sheet && has_unheaded_row_names(names, sample);
  const std::size_t most =
      from_sheet ? limits::columns : names.cells.size() + (lacks_first ? 1 : 0);
  for (const SampleRow& row : sample) width = std::max(width, std::min(row.extent, most));
  std::vector<Survey> surveys(width);
  for (const SampleRow& row : sample) {
    if (row.record == layout.header_record) continue;
    for (std::size_t j = 0; j < std::min(width, row.extent); ++j) surveys[j].add(row.cells[j]);
  }
  if (start.is_header) {
    name_columns(names, lacks_first, surveys, header);
  } else {
    header.number_columns(width);
    header.notes.emplace_back("There is no header, so the columns are column1, column2 and so on");
  }
  settle_notation(surveys, dialect.delimiter, request.options, header);
  for (std::size_t j = 0; j < width && !from_sheet; ++j) {
    header.hints[j].quoted = is_quoted_as_by_r(sample, j);
  }
  return layout;
}

void refuse_encoding(std::string_view where, std::string_view text) {
  fail("{}: {} is not UTF-8 text; give the file's `encoding`, such as cp1252", where, quote(text));
}

}  // namespace polytome
