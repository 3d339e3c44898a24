// This file tells title rows, the header and data rows apart.
#include "readers/csv_header.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "data/numbers.hpp"
#include "data/survey.hpp"

namespace polytome {
namespace {

constexpr std::size_t most_title_rows = 50;

/// Counts the cells of a row that look like a header or like data, given the cells below them.
struct Votes {
  std::size_t header = 0;
  std::size_t data = 0;
  std::size_t text_over_numbers = 0;  // These header votes are for text above numbers or dates.
  std::size_t recurring = 0;          // These data votes are for text that appears again below.
  bool names_target = false;
};

Votes count_votes(const Sample& sample, std::size_t row) {
  constexpr std::size_t most_rows = 200;
  constexpr std::size_t most_columns = 64;  // This many columns at each end of the row vote.
  Votes votes;
  const std::size_t extent = sample[row].extent;
  for (std::size_t j = 0; j < extent; ++j) {
    if (j == most_columns) j = std::max(j, extent - most_columns);
    const std::string_view cell = sample[row].cells[j];
    Survey own;
    own.add(cell);
    if (own.filled() == 0) continue;
    Survey below;
    std::set<std::string_view> values;
    for (std::size_t r = row + 1; r < std::min(sample.size(), row + most_rows); ++r) {
      if (sample[r].record == sample[row].record) continue;
      below.add(sample[r].cell(j));
      values.insert(sample[r].cell(j));
    }
    const bool is_value = own.others == own.dates;
    const bool over_values = below.is_numeric() || below.is_dates() || below.numbers > below.others;
    if (is_value && (over_values || below.filled() == 0)) {
      ++votes.data;
    } else if (values.contains(cell)) {
      ++votes.data;
      ++votes.recurring;
    } else if (over_values || (below.filled() > 0 && 2 * values.size() <= below.filled())) {
      ++votes.header;
      votes.text_over_numbers += over_values ? 1 : 0;
    }
    votes.names_target |= is_usual_target(cell) && !values.contains(cell);
  }
  return votes;
}

/// Numbers such as years, wavelengths or pandas's 0, 1, 2 are column names if they strictly rise or
/// strictly fall, and those in the row below do not.
bool has_numbers_for_names(const Sample& sample, std::size_t row) {
  const auto in_order = [](const SampleRow& cells) {
    std::vector<double> values;
    for (const std::string_view cell : cells.cells) {
      if (const auto value = parse_number(cell)) values.push_back(*value);
    }
    const bool rises = std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
    const bool falls = std::ranges::adjacent_find(values, std::less_equal()) == values.end();
    const bool counts = rises && values.size() > 2 && values.front() == 0 &&
                        values.back() == static_cast<double>(values.size() - 1);
    return counts || ((rises || falls) && values.size() >= 8);
  };
  return row + 1 < sample.size() && in_order(sample[row]) && !in_order(sample[row + 1]);
}

/// Returns whether the row is a header, or nothing if the evidence conflicts.
std::optional<bool> is_header(const Sample& sample, std::size_t row, bool by_default) {
  const Votes votes = count_votes(sample, row);
  if (votes.names_target) return true;
  if (votes.recurring == 0 && has_numbers_for_names(sample, row)) return true;
  if (votes.header + votes.data == 0) return by_default;
  if (votes.header > votes.data || (votes.header == votes.data && votes.recurring == 0))
    return true;
  if (votes.header == 0 || votes.recurring > 0) return false;
  return by_default ? std::nullopt : std::optional(false);
}

std::optional<std::size_t> row_with_names(const Sample& sample,
                                          const std::vector<std::string>& names) {
  if (names.empty()) return std::nullopt;
  std::unordered_set<std::string> keys;
  for (const std::string& name : names) {
    if (!parse_number(name)) keys.insert(loose_key(name));  // Any row may hold a number.
  }
  for (std::size_t r = 0; r < std::min(sample.size(), most_title_rows) && !keys.empty(); ++r) {
    const std::size_t found = std::ranges::count_if(sample[r].cells, [&](std::string_view cell) {
      return !parse_number(cell) && keys.contains(loose_key(cell));
    });
    if (2 * found > keys.size() && (found > 1 || sample[r].filled == sample.back().filled))
      return r;
  }
  return std::nullopt;
}

}  // namespace

TableStart find_table_start(const Sample& sample, std::size_t width, const ReadRequest& request,
                            bool from_sheet, const std::string& source) {
  const std::optional<bool> given = request.options.header;
  if (const auto row =
          given == false ? std::nullopt : row_with_names(sample, request.expected_names)) {
    return {*row, true};
  }
  std::size_t fullest = 0;
  for (const SampleRow& row : sample) fullest = std::max(fullest, row.filled);
  const std::size_t candidates = std::min(sample.size(), most_title_rows);
  // R leaves the row names' cell out of the header, and some programs end each row in a delimiter.
  const auto fits = [&](const SampleRow& row) {
    return (from_sheet || row.cells.size() + 1 >= width) && (row.filled > 1 || fullest <= 2) &&
           (row.cells.size() > 1 || width == 1);
  };
  std::size_t first = 0;
  while (first + 1 < candidates && !fits(sample[first])) ++first;

  // A header names most columns. Half-empty rows above it are titles, or data if it is absent.
  const auto is_full = [&](std::size_t r) {
    const std::size_t row_names = sample[r].cells[0].empty() && sample[r].extent == width ? 1 : 0;
    return fits(sample[r]) && 2 * (sample[r].filled + row_names) > fullest;
  };
  std::size_t row = first;
  while (row + 1 < candidates && !is_full(row)) ++row;
  if (given == false) return {first, false};
  const auto names_numbers = [&](std::size_t r) {
    const Votes votes = count_votes(sample, r);
    return votes.data == 0 && (votes.text_over_numbers > 1 || votes.names_target);
  };
  // Group names stand above the header, with gaps or repeats that a header does not have.
  const auto is_irregular = [&](std::size_t r) {
    const std::set<std::string_view> distinct(sample[r].cells.begin(), sample[r].cells.end());
    return distinct.size() - distinct.count("") < sample[r + 1].filled;
  };
  while (row + 2 < candidates && is_full(row + 1) && is_irregular(row) && names_numbers(row + 1)) {
    ++row;
  }
  const std::optional<bool> verdict =
      given ? given : is_header(sample, row, request.expects_header);
  if (!verdict) {
    fail("{}, row {}: this could be a header or data; give `header` or `no_header`", source,
         sample[row].line);
  }
  if (*verdict) return {row, true};
  if (row > first && is_header(sample, first, false) == true) return {first, true};
  return {first, false};
}

}  // namespace polytome
