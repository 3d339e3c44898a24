#include "load/column_types.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "data/numbers.hpp"
#include "data/survey.hpp"
#include "options/spelling.hpp"

namespace polytome {
namespace {

using Kind = Remarks::Kind;

bool is_named_as_identifier(const std::string& name) {
  std::string words;
  fold_words(name, words);
  return words.ends_with(" id ") || words.starts_with(" id ") || words.starts_with(" unnamed ") ||
         words == " index " || (name.size() > 2 && (name.ends_with("Id") || name.ends_with("ID")));
}

/// An identifier holds distinct whole numbers, and either fills its range as a counter does or has
/// a name like "id".
bool is_numeric_identifier(const Table& table, const TableColumn& column) {
  if (table.rows < 10) return false;
  const bool named = is_named_as_identifier(column.name);
  const auto rows = static_cast<double>(std::max(table.rows, table.sample.population));
  std::vector<double> values;
  bool counts_up = true;
  for (std::size_t row = 0; row < table.rows; ++row) {
    const double value = table.number(row, column.slot);
    if (value != std::floor(value)) return false;
    if (row > 0 && !named && (value == values[0] || std::abs(value - values[0]) > 4 * rows)) {
      return false;
    }
    counts_up = counts_up && (row == 0 || value == values.back() + 1);
    values.push_back(value);
  }
  const bool ascends = std::ranges::is_sorted(values);
  std::ranges::sort(values);
  const double range = values.back() - values.front() + 1;
  const std::size_t repeats = std::ranges::unique(values).size();
  if (named)
    return 10 * repeats <= table.rows && (!table.sample.is_surveyed || range >= 0.8 * rows);
  // By chance, 50 numbers from a range of 200 all differ one time in 500. A sample is judged by the
  // same chance, of about exp(−n² / (2 · range)) for n numbers.
  const bool is_telling = table.sample.is_surveyed
                              ? ascends || std::pow(table.rows, 2) >= 12.5 * range
                              : table.rows >= 50;
  return counts_up || (repeats == 0 && is_telling);
}

/// Returns nothing for a blank column.
std::optional<ColumnType> type_of_numbers(const Table& table, const TableColumn& column) {
  std::size_t row = 0;
  while (row < table.rows && std::isnan(table.number(row, column.slot))) ++row;
  if (row == table.rows) return std::nullopt;
  if (column.type) return column.type;
  if (column.hint.boolean) return ColumnType::boolean;
  return is_numeric_identifier(table, column) ? ColumnType::identifier : ColumnType::number;
}

/// Scripts without spaces have about one word for every two characters.
double count_words(std::string_view text) {
  const auto wide = [](char c) { return static_cast<unsigned char>(c) >= 0xe3; };
  return 1 + static_cast<double>(std::ranges::count(text, ' ')) +
         static_cast<double>(std::ranges::count_if(text, wide)) / 2;
}

/// Returns nothing for a blank column. Also settles the order of day and month in dates.
std::optional<ColumnType> type_of_texts(const Table& table, TableColumn& column) {
  std::unordered_map<std::string_view, std::size_t> counts;
  for (std::size_t row = 0; row < table.rows; ++row) ++counts[table.texts[column.slot][row]];
  Survey cells;
  Survey distinct;
  double words = 0;
  std::size_t codes = 0;
  for (const auto& [text, count] : counts) {
    if (is_missing(text)) continue;
    cells.add(text, count);
    distinct.add(text);
    words += count_words(text);
    codes += text.find_first_of("0123456789@") != std::string_view::npos ? 1 : 0;
  }
  if (!column.hint.order_is_given && cells.date_order())
    column.hint.date_order = cells.date_order();
  if (!table.sample.is_surveyed) column.hint.distinct = distinct.filled();
  if (cells.filled() == 0) return std::nullopt;
  if (column.type || column.hint.type) return column.type ? column.type : column.hint.type;

  // Measurements may include a few distinct words such as "<0.5", in any number of cells.
  const bool measured = distinct.numbers > 20 && distinct.others <= 3 && !cells.zero_padded;
  if (cells.is_numeric() || measured) {
    return cells.booleans > cells.numbers && !measured ? ColumnType::boolean : ColumnType::number;
  }
  if (cells.is_dates()) return ColumnType::date;
  // A sample has a larger fraction of distinct cells than the whole data has.
  const double levels = *column.hint.distinct;
  const double variety =
      ratio(levels, cells.filled()) *
      (table.sample.is_surveyed ? ratio(table.rows, table.sample.population) : 1);
  words = ratio(words, distinct.filled());
  const bool all_differ = variety >= 0.95 && cells.filled() >= 10;
  if (all_differ && words < 1.5 &&
      (2 * codes > distinct.filled() || is_named_as_identifier(column.name))) {
    return ColumnType::identifier;
  }
  if (all_differ || (words >= 1.5 && variety > 0.5) || (words >= 3 && levels > 200)) {
    return ColumnType::text;
  }
  return ColumnType::category;
}

double number_from_text(const Table& table, std::size_t feature, std::size_t row, Remarks& gaps) {
  const TableColumn& column = table.columns[feature];
  const std::string_view cell = table.texts[column.slot][row];
  const NumberCell number = read_number(cell, column.hint.decimal);
  if (is_unusable(number)) {
    refuse_number(cell_name(table.source, table.places[row], column.name), cell, number);
  }
  if (number.kind == NumberCell::Kind::other) {
    gaps.add(Kind::not_a_number, feature, table.places[row], cell);
  }
  return number.value;
}

/// Copies these columns, from either kind of slot, into new number slots.
void rebuild_numbers(Table& table, const std::vector<std::size_t>& features, Remarks& gaps) {
  NumberStore store;
  const std::size_t piece = std::max<std::size_t>(16, 65'536 / (features.size() + 1));
  std::vector<double> values;
  for (std::size_t first = 0; first < table.rows; first += piece) {
    const std::size_t end = std::min(first + piece, table.rows);
    values.clear();
    for (std::size_t row = first; row < end; ++row) {
      for (const std::size_t j : features) {
        const TableColumn& column = table.columns[j];
        values.push_back(column.in_texts ? number_from_text(table, j, row, gaps)
                                         : table.number(row, column.slot));
      }
    }
    store.append({values.data(), end - first, features.size()});
    table.store.forget(end);
  }
  table.adopt(std::move(store));
}

/// Returns whether the values and the classes correspond one to one.
template <class ValueOf>
bool pairs_off(std::span<const std::int32_t> labels, const ValueOf& value_of) {
  std::map<std::int32_t, decltype(value_of(0))> values;
  std::size_t labelled = 0;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (labels[row] < 0) continue;
    ++labelled;
    if (values.try_emplace(labels[row], value_of(row)).first->second != value_of(row)) return false;
  }
  std::unordered_set<decltype(value_of(0))> distinct;
  for (const auto& [label, value] : values) distinct.insert(value);
  return distinct.size() == values.size() && values.size() > 1 && labelled >= 5 * values.size();
}

}  // namespace

std::vector<std::size_t> misread_columns(const Table& table, const Remarks& gaps) {
  std::vector<std::size_t> misread;
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    const TableColumn& column = table.columns[j];
    Survey cells{.others = gaps.count(Kind::not_a_number, j)};
    if (cells.others == 0 || column.type) continue;
    (column.hint.boolean ? cells.booleans : cells.numbers) =
        table.rows - cells.others - gaps.count(Kind::missing, j);
    if (!cells.is_numeric()) misread.push_back(j);
  }
  return misread;
}

void arrange_columns(Table& table, Remarks& gaps) {
  std::vector<std::size_t> numeric;
  bool moves = false;
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    const TableColumn& column = table.columns[j];
    const bool is_number = column.type && !is_textual(*column.type);
    if (is_number) numeric.push_back(j);
    moves = moves || (is_number && (column.in_texts || column.slot + 1 != numeric.size()));
  }
  if (moves || numeric.size() != table.numbers.columns) rebuild_numbers(table, numeric, gaps);
  std::erase_if(table.columns, [](const TableColumn& column) { return !column.type; });
  std::vector<TextColumn> texts;
  std::size_t numbers = 0;
  for (TableColumn& column : table.columns) {
    column.in_texts = is_textual(*column.type);
    if (column.in_texts) texts.push_back(std::move(table.texts[column.slot]));
    column.slot = column.in_texts ? texts.size() - 1 : numbers++;
  }
  table.texts = std::move(texts);
}

void settle_types(Table& table, Remarks gaps, ThreadPool& pool, const Notes& notes) {
  std::vector<TableColumn>& columns = table.columns;
  const auto settle = [&](std::size_t j, std::size_t /*worker*/) {
    columns[j].type =
        columns[j].in_texts ? type_of_texts(table, columns[j]) : type_of_numbers(table, columns[j]);
  };
  pool.run(columns.size(), settle, table.rows * table.texts.size() > 20'000);

  const auto is_useful = [](const auto& column) {
    return column.type && column.type != ColumnType::identifier;
  };
  const bool any_useful = std::ranges::any_of(columns, is_useful);
  std::vector<std::string> names;
  std::vector<std::string> blank;
  std::vector<std::string> identifiers;
  for (TableColumn& column : columns) {
    names.push_back(column.name);
    if (is_useful(column)) continue;
    if (column.type && !any_useful) {  // With no other column, it is likely a feature.
      column.type = column.in_texts ? ColumnType::text : ColumnType::number;
      continue;
    }
    (column.type ? identifiers : blank).push_back(column.name);
    column.type.reset();
  }
  arrange_columns(table, gaps);
  if (columns.empty()) fail("{}: every feature is blank: {}", table.source, quote_some(blank));
  gaps.forget(Kind::missing);
  gaps.report(table.source, names, notes);
  if (!blank.empty()) notes.warn("Left out as blank: {}", quote_some(blank));
  if (!identifiers.empty()) {
    notes.warn("Left out as a counter or identifier: {}; to use one, give its `type`",
               quote_some(identifiers));
  }
}

std::vector<std::string> describe_types(std::span<const std::string> names,
                                        std::span<const ColumnType> types) {
  std::map<ColumnType, std::vector<std::string>> groups;
  for (std::size_t j = 0; j < names.size(); ++j) groups[types[j]].push_back(names[j]);
  std::vector<std::string> lines;
  lines.reserve(groups.size());
  for (const auto& [type, group] : groups) {
    lines.push_back(fmt::format("{}: {}", count_of(group.size(), spell(type)),
                                quote_some(group, type == ColumnType::number ? 8 : 20)));
  }
  return lines;
}

void flag_copies_of_label(const Table& table, std::span<const std::int32_t> labels,
                          const Notes& notes) {
  for (const TableColumn& column : table.columns) {
    const auto text = [&](std::size_t row) { return table.texts[column.slot][row]; };
    const auto number = [&](std::size_t row) { return table.number(row, column.slot); };
    if (column.in_texts ? pairs_off(labels, text) : pairs_off(labels, number)) {
      notes.warn("Column {} is a copy of the label; unless new rows will have it, `drop` it",
                 quote(column.name));
    }
  }
}

}  // namespace polytome
