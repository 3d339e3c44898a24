#include "data/clusters.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "base/arithmetic.hpp"
#include "data/duplicates.hpp"

namespace polytome {
namespace {

/// Keeps disjoint sets of rows, each named by its first row.
class RowSets {
 public:
  explicit RowSets(std::size_t rows) : parents_(rows) { std::ranges::iota(parents_, 0); }

  std::uint32_t first_of(std::uint32_t row) {
    while (parents_[row] != row) row = parents_[row] = parents_[parents_[row]];
    return row;
  }

  /// Joins the rows that have equal keys. `keyed` is sorted.
  void join(const std::vector<std::pair<std::uint64_t, std::uint32_t>>& keyed) {
    for (std::size_t i = 1; i < keyed.size(); ++i) {
      if (keyed[i].first != keyed[i - 1].first) continue;
      const std::uint32_t a = first_of(keyed[i - 1].second);
      const std::uint32_t b = first_of(keyed[i].second);
      parents_[std::max(a, b)] = std::min(a, b);
    }
  }

 private:
  std::vector<std::uint32_t> parents_;
};

/// Returns how many distinct rows the columns could make, or nothing if one is continuous or text.
std::optional<double> possible_rows(const Table& table, Rows distinct) {
  constexpr std::size_t most_levels = 32;
  if (std::ranges::contains(table.columns, ColumnType::text, &TableColumn::type))
    return std::nullopt;
  double product = is_given(table.sparse) ? INFINITY : 1;
  for (std::size_t slot = 0; slot < table.numbers.columns; ++slot) {
    std::unordered_set<double> values;
    for (const std::uint32_t row : distinct) {
      const double value = table.number(row, slot);
      values.insert(std::isnan(value) ? INFINITY : value);
      if (values.size() > most_levels) return std::nullopt;
    }
    product *= static_cast<double>(values.size());
  }
  for (const TextColumn& column : table.texts) {
    std::unordered_set<std::string_view> values;
    for (const std::uint32_t row : distinct) values.insert(column[row]);
    product *= static_cast<double>(values.size());
  }
  return product;
}

bool repeat_by_chance(const Table& table, Rows distinct, std::size_t rows) {
  if (distinct.size() < 20) return true;
  const std::optional<double> possible = possible_rows(table, distinct);
  return possible &&
         (*possible <= 16 * static_cast<double>(distinct.size()) || rows >= 10 * distinct.size());
}

}  // namespace

Clusters::Clusters(const Examples& examples, Rows rows, ThreadPool& pool)
    : of_row(examples.rows()), copies(examples.copies) {
  RowSets sets(examples.rows());
  std::vector<std::pair<std::uint64_t, std::uint32_t>> keyed(rows.size());
  constexpr std::size_t piece = 4096;
  pool.run(divide_up(rows.size(), piece), [&](std::size_t task, std::size_t /*worker*/) {
    for (std::size_t i = task * piece; i < std::min((task + 1) * piece, rows.size()); ++i) {
      keyed[i] = {hash_features(examples.table, rows[i]).first, rows[i]};
    }
  });
  std::ranges::sort(keyed);
  std::vector<std::uint32_t> distinct;
  for (std::size_t i = 0; i < keyed.size(); ++i) {
    if (i == 0 || keyed[i].first != keyed[i - 1].first) distinct.push_back(keyed[i].second);
  }
  if (distinct.size() < rows.size() && !repeat_by_chance(examples.table, distinct, rows.size())) {
    duplicates = rows.size() - distinct.size();
    sets.join(keyed);
  }
  const auto join_by = [&](const auto& key_of) {
    for (auto& [key, row] : keyed) key = key_of(row);
    std::ranges::sort(keyed);
    sets.join(keyed);
  };
  if (!examples.groups.empty()) join_by([&](std::size_t row) { return examples.groups[row]; });
  if (copies > 1) join_by([&](std::size_t row) { return row / copies; });
  for (const std::uint32_t row : rows) {
    const std::uint32_t first = sets.first_of(row);
    if (first == row) sizes.push_back(0);
    of_row[row] = first == row ? sizes.size() - 1 : of_row[first];
    ++sizes[of_row[row]];
  }
}

}  // namespace polytome
