#include "data/chance_repeats.hpp"

#include <cmath>
#include <functional>
#include <ranges>
#include <unordered_map>

#include "base/arithmetic.hpp"
#include "base/random.hpp"

namespace polytome {
namespace {

/// One column's values in each set of equal rows, numbered from 0.
struct CodedColumn {
  std::vector<std::uint32_t> codes;
  std::size_t levels = 0;
  double collision = 1;  // Two independent rows have the same value with this probability.
};

/// Categories repeat, and so do phrases of a few words.
bool repeats_by_nature(const Table& table, std::size_t place) {
  const auto column =
      std::ranges::find(table.columns, place, std::bind_front(key_column, std::cref(table)));
  if (column == table.columns.end()) return false;
  return column->type == ColumnType::category ||
         (column->type == ColumnType::text && table.texts[column->slot].bytes() < 40 * table.rows);
}

CodedColumn code_column(const RowKeys& keys, std::span<const EqualRows> sets, std::size_t column) {
  CodedColumn coded;
  std::unordered_map<std::uint64_t, std::uint32_t> code_of;
  std::vector<double> rows;  // This counts the rows at each level.
  double own_squares = 0;
  for (const EqualRows& set : sets) {
    const auto code =
        code_of.try_emplace(keys.of_cell(set.rows[0], column), rows.size()).first->second;
    rows.resize(code_of.size());
    rows[coded.codes.emplace_back(code)] += set.size;
    own_squares += set.size * set.size;
  }
  coded.levels = rows.size();
  double total = 0;
  double squares = 0;
  for (const double count : rows) {
    total += count;
    squares += count * count;
  }
  // Copies alone make a measurement's values repeat, so there only pairs of different rows count.
  if (coded.levels <= std::min(32UZ, sets.size() / 2) || repeats_by_nature(keys.table(), column))
    own_squares = 0;
  coded.collision =
      coded.levels == 1 ? 1 : ratio(squares - own_squares, total * total - own_squares);
  return coded;
}

bool determines(const CodedColumn& cause, const CodedColumn& effect) {
  if (2 * cause.levels > cause.codes.size())
    return false;  // A nearly unique column fixes any other.
  std::vector<std::optional<std::uint32_t>> follows(cause.levels);
  return std::ranges::all_of(std::views::zip(cause.codes, effect.codes), [&](const auto& pair) {
    auto& expected = follows[std::get<0>(pair)];
    expected = expected.value_or(std::get<1>(pair));
    return expected == std::get<1>(pair);
  });
}

/// Chance repeats come with near misses, however the columns are correlated. If Nj pairs differ in
/// column j alone, and Njk in columns j and k, about Nj · Nk / Njk pairs differ in neither.
double pairs_from_near_misses(std::span<const EqualRows> sets,
                              std::span<const CodedColumn> columns) {
  const auto term = [&](std::size_t j, std::size_t s) {
    return Random(j, Stream::permutation, columns[j].codes[s]).next();
  };
  std::vector<std::uint64_t> sums(sets.size());
  for (std::size_t j = 0; j < columns.size(); ++j) {
    for (std::size_t s = 0; s < sets.size(); ++s) sums[s] += term(j, s);
  }
  const auto pairs_without = [&](std::size_t j, std::size_t k) {
    std::vector<std::pair<std::uint64_t, double>> keyed(sets.size());
    for (std::size_t s = 0; s < sets.size(); ++s)
      keyed[s] = {sums[s] - term(j, s) - (k == j ? 0 : term(k, s)), sets[s].size};
    std::ranges::sort(keyed);
    double pairs = 0;
    double earlier = 0;
    for (std::size_t i = 1; i < keyed.size(); ++i) {
      earlier = keyed[i].first == keyed[i - 1].first ? earlier + keyed[i - 1].second : 0;
      pairs += earlier * keyed[i].second;
    }
    return pairs;
  };
  std::vector<std::pair<std::size_t, double>> singles;
  double products = 0;
  double doubles = 0;
  for (std::size_t j = 0; j < columns.size(); j += divide_up(columns.size(), 8)) {
    const double of_j = pairs_without(j, j);
    for (const auto& [k, of_k] : singles) {
      products += of_j * of_k;
      doubles += pairs_without(j, k) - of_j - of_k;
    }
    singles.emplace_back(j, of_j);
  }
  return ratio(products, doubles);
}

/// Returns the equal pairs that the columns' values explain. It may stop early below `negligible`.
double pairs_from_columns(const RowKeys& keys, std::span<const EqualRows> sets, double negligible) {
  constexpr std::size_t few_columns = 32;
  const std::size_t count = keys.columns();
  if (is_given(keys.table().sparse) && count > 1000) return 0;
  const double rows =
      std::ranges::fold_left(sets | std::views::transform(&EqualRows::size), 0.0, std::plus());
  double independent = rows * (rows - 1) / 2;
  std::vector<CodedColumn> columns;
  for (std::size_t j = 0; j < count && (count <= few_columns || independent > negligible); ++j) {
    CodedColumn column = code_column(keys, sets, j);
    if (count > few_columns) independent *= column.collision;
    if (count <= few_columns && column.levels > 1) columns.push_back(std::move(column));
  }
  // A code and its name are one column.
  std::ranges::stable_sort(columns, std::greater(), &CodedColumn::levels);
  std::vector<CodedColumn> free;
  for (CodedColumn& column : columns) {
    if (std::ranges::any_of(free, [&](const auto& cause) { return determines(cause, column); }))
      continue;
    independent *= column.collision;
    free.push_back(std::move(column));
  }
  return independent > negligible ? std::max(independent, pairs_from_near_misses(sets, free)) : 0;
}

}  // namespace

double excess_of_pairs(const RowKeys& keys, std::span<const EqualRows> sets, double agreement) {
  double seen = 0;
  double disagreeing = 0;
  double rows = 0;
  for (const EqualRows& set : sets) {
    seen += set.pairs();
    rows += set.size;
    disagreeing += set.pairs() - set.agreeing_pairs;
  }
  // Copies agree on their label, so pairs that disagree are chance repeats. Among few pairs they
  // may be one row labelled twice, and joining those costs little.
  if (seen < rows) disagreeing = 0;
  const double chance =
      std::max(ratio(disagreeing, 1 - agreement), pairs_from_columns(keys, sets, 1e-4 * seen));
  return chance < 3 ? INFINITY : seen / (chance + 2 * std::sqrt(chance));
}

}  // namespace polytome
