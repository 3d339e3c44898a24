#include "load/column_types.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "data/numbers.hpp"
#include "data/survey.hpp"
#include "load/identifiers.hpp"
#include "options/spelling.hpp"

namespace polytome {
namespace {

using Kind = Remarks::Kind;

/// Returns nothing for a blank column.
std::optional<ColumnType> type_of_numbers(const Table& table, const TableColumn& column,
                                          Rules rules) {
  std::size_t row = 0;
  while (row < table.rows && std::isnan(table.number(row, column.slot))) ++row;
  if (row == table.rows) return std::nullopt;
  if (column.type) return column.type;
  if (column.hint.boolean) return ColumnType::boolean;
  const bool identifies = rules == Rules::current
                              ? is_numeric_identifier(table, column)
                              : first_release::is_numeric_identifier(
                                    table, column.slot, is_named_as_identifier(column.name));
  return identifies ? ColumnType::identifier : ColumnType::number;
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
    codes += looks_like_code(text) ? 1 : 0;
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

void settle_types(Table& table, Remarks gaps, ThreadPool& pool, const Notes& notes, Rules rules) {
  std::vector<TableColumn>& columns = table.columns;
  const auto settle = [&](std::size_t j, std::size_t /*worker*/) {
    columns[j].type = columns[j].in_texts ? type_of_texts(table, columns[j])
                                          : type_of_numbers(table, columns[j], rules);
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

void leave_out(std::span<const std::size_t> features, Examples& examples) {
  if (features.empty()) return;
  Schema& schema = examples.schema;
  std::vector<std::string> kept;
  std::vector<std::string> unused;
  auto earlier = schema.unused_names.begin();
  std::size_t feature = 0;
  for (char& role : schema.roles) {
    if (role == Schema::unused) unused.push_back(*earlier++);
    if (role != Schema::feature) continue;
    if (std::ranges::contains(features, feature)) role = Schema::unused;
    (role == Schema::unused ? unused : kept).push_back(schema.feature_names[feature++]);
  }
  schema.shape = {kept.size()};
  schema.feature_names = std::move(kept);
  schema.unused_names = std::move(unused);
  for (const std::size_t j : features) examples.table.columns[j].type.reset();
  Remarks none;
  arrange_columns(examples.table, none);
}

}  // namespace polytome
