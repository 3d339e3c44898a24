#include "readers/csv.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "readers/csv_records.hpp"

namespace polytome {
namespace {

constexpr char delimiter = ',';

/// Drops a byte-order mark, and tells whether lines end as on the classic Mac.
RecordSplitter splitter_for(InputFile file) {
  if (std::array<char, 3> mark{}; file.peek(3) == "\xef\xbb\xbf") file.read(mark.data(), 3);
  const std::string_view start = file.peek(chunk_bytes);
  const bool only_returns = start.find('\n') == std::string_view::npos &&
                            start.find('\r') < start.size() - 1 && !start.empty();
  return {std::move(file), delimiter, only_returns ? '\r' : '\n'};
}

/// Reads a cell that is nothing but a usable number. A line end follows `end`.
bool read_plain_number(char*& cursor, const char* end, double& value) {
  // Pixels and counts are short integers, which need none of a full parser's work.
  const char* stop = cursor;
  std::uint64_t whole = 0;
  for (unsigned digit = 0; (digit = static_cast<unsigned char>(*stop) - '0') < 10; ++stop) {
    whole = whole * 10 + digit;
  }
  if (stop > cursor && stop - cursor < 16 && (*stop == delimiter || stop == end)) {
    value = static_cast<double>(static_cast<std::int64_t>(whole));
  } else {
    const auto result = fast_float::from_chars(cursor, end, value);
    stop = result.ptr;
    if (result.ec != std::errc() || (*stop != delimiter && stop != end) ||
        !(std::abs(value) <= limits::magnitude)) {
      return false;
    }
  }
  cursor += stop - cursor;
  return true;
}

class CsvReader final : public Reader {
 public:
  CsvReader(std::string source, RecordSplitter records) : records_(std::move(records)) {
    header_.source = std::move(source);
    read_header();
    check_header();
  }

  void select(const Selection& selection) override {
    slots_.resize(header_.columns.size());
    numbers_ = selection.numbers.size();
    texts_ = selection.texts.size();
    for (std::size_t i = 0; i < numbers_; ++i) slots_[selection.numbers[i]].number = i;
    for (std::size_t i = 0; i < texts_; ++i) slots_[selection.texts[i]].text = i;
  }

  bool fetch(Chunk& chunk) override { return records_.next(chunk, least_chunk_rows, chunk_bytes); }

  void decode(Chunk& chunk) const override {
    chunk.doubles.resize(chunk.rows * numbers_);
    chunk.numbers = {chunk.doubles.data(), chunk.rows, numbers_};
    chunk.texts.resize(chunk.rows * texts_);
    for (std::size_t r = 0; r < chunk.rows; ++r) decode_row(chunk, r);
  }

 private:
  static constexpr std::size_t unused = -1;

  struct Slots {
    std::size_t number = unused;
    std::size_t text = unused;
  };

  void read_header() {
    Chunk chunk;
    if (!records_.next(chunk, 1, 0)) fail("{} is empty", header_.source);
    const char* end = &chunk.bytes[chunk.offsets[1]];
    for (char* cursor = &chunk.bytes[chunk.offsets[0]]; cursor <= end; ++cursor) {
      header_.columns.emplace_back(next_cell(cursor, end, delimiter));
      if (header_.columns.size() > limits::columns) {
        fail("{} has more than {} columns", header_.source, with_commas(limits::columns));
      }
    }
    // Spreadsheets leave empty columns at the right.
    while (header_.columns.size() > 1 && header_.columns.back().empty()) header_.columns.pop_back();
  }

  void check_header() const {
    const std::vector<std::string>& names = header_.columns;
    if (names.size() == 1 && names[0].find_first_of(";\t|") != std::string::npos) {
      fail("{}: the header {} has no commas; save the file with commas between its columns",
           header_.source, quote(names[0]));
    }
    // Years, wavelengths and pandas's 0, 1, 2 are names: they only ever rise, or only ever fall.
    std::vector<double> values;
    for (const std::string& name : names) {
      if (const auto value = parse_number(name)) values.push_back(*value);
    }
    const bool ordered = std::ranges::adjacent_find(values, std::greater_equal()) == values.end() ||
                         std::ranges::adjacent_find(values, std::less_equal()) == values.end();
    const bool names_its_target = std::ranges::any_of(names, [](const std::string& name) {
      return equal_ignoring_case(name, "label") || equal_ignoring_case(name, "target") ||
             equal_ignoring_case(name, "class");
    });
    const bool counts_up = !values.empty() && ordered && values.front() == 0 &&
                           values.back() == static_cast<double>(values.size() - 1);
    if (!values.empty() && values.size() + 1 >= names.size() && !names_its_target && !counts_up &&
        !(ordered && values.size() >= 8)) {
      fail("{}: the first row holds numbers, not column names; add a header row", header_.source);
    }
    std::unordered_set<std::string_view> seen;
    for (const std::string& name : names) {
      if (!is_utf8(name)) {
        fail("{}: the column name {} is not UTF-8 text; save the file as UTF-8", header_.source,
             quote(name));
      }
      if (!seen.insert(name).second) {
        fail("{}: two columns are named {}; rename one", header_.source, quote(name));
      }
    }
  }

  void decode_row(Chunk& chunk, std::size_t r) const {
    char* cursor = &chunk.bytes[chunk.offsets[2 * r]];
    const char* end = &chunk.bytes[chunk.offsets[2 * r + 1]];
    double* numbers = chunk.doubles.data() + r * numbers_;
    for (std::size_t column = 0; column < slots_.size(); ++column, ++cursor) {
      if (cursor > end) fail_ragged(chunk.places[r], column);
      const Slots slots = slots_[column];
      if (slots.number != unused && slots.text == unused &&
          read_plain_number(cursor, end, numbers[slots.number])) {
        continue;
      }
      const std::string_view cell = next_cell(cursor, end, delimiter);
      if (slots.text != unused) chunk.texts[r * texts_ + slots.text] = cell;
      if (slots.number == unused) continue;
      const double value = parse_number(cell).value_or(NAN);
      if (!(std::abs(value) <= limits::magnitude)) {
        check_cell_count(chunk.places[r], column + 1, cursor + 1, end);
        fail_number(chunk.places[r], column, cell, value);
      }
      numbers[slots.number] = value;
    }
    if (cursor <= end) check_cell_count(chunk.places[r], slots_.size(), cursor, end);
  }

  /// Counts on from `cells`. Empty cells past the last column do no harm.
  void check_cell_count(std::size_t place, std::size_t cells, char* cursor, const char* end) const {
    bool spills = false;
    for (; cursor <= end; ++cursor, ++cells) {
      spills = (!next_cell(cursor, end, delimiter).empty() && cells >= slots_.size()) || spills;
    }
    if (spills || cells < slots_.size()) fail_ragged(place, cells);
  }

  [[noreturn]] void fail_ragged(std::size_t place, std::size_t cells) const {
    fail("{}, row {}: {}, but the header has {}; {}", header_.source, place,
         count_of(cells, "cell"), slots_.size(),
         cells < slots_.size() ? "complete or remove the row"
                               : "put quotes around text that holds a comma");
  }

  [[noreturn]] void fail_number(std::size_t place, std::size_t column, std::string_view cell,
                                double value) const {
    const std::string where = cell_name(header_, place, column);
    if (cell.empty()) fail("{}: the cell is blank; fill it in or remove the row", where);
    if (std::isnan(value)) {
      fail(
          "{}: {} is not a number; correct the cell or, if the column holds the classes, name it "
          "with `target`",
          where, quote(cell));
    }
    fail("{}: {} is too large; features must be finite and within ±{:g}", where, quote(cell),
         limits::magnitude);
  }

  RecordSplitter records_;
  std::vector<Slots> slots_;
  std::size_t numbers_ = 0;
  std::size_t texts_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_csv(InputFile file) {
  std::string source = file.name();
  return std::make_unique<CsvReader>(std::move(source), splitter_for(std::move(file)));
}

}  // namespace polytome
