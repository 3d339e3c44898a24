#include "data/first_release.hpp"

#include <cmath>
#include <unordered_set>

namespace polytome::first_release {

bool is_numeric_identifier(const Table& table, std::size_t slot, bool is_named_as_one) {
  if (table.rows < 10) return false;
  const auto reach = static_cast<double>(4 * std::max(table.rows, table.sample.population));
  std::vector<double> values;
  bool counts_up = true;
  for (std::size_t row = 0; row < table.rows; ++row) {
    const double value = table.number(row, slot);
    if (value != std::floor(value)) return false;
    if (row > 0 && !is_named_as_one && (value == values[0] || std::abs(value - values[0]) > reach))
      return false;
    counts_up = counts_up && (row == 0 || value == values.back() + 1);
    values.push_back(value);
  }
  std::ranges::sort(values);
  const std::size_t repeats = std::ranges::unique(values).size();
  if (is_named_as_one) return 10 * repeats <= table.rows;
  return counts_up || (repeats == 0 && table.rows >= 50);
}

bool repeat_by_chance(const Table& table, Rows distinct, std::size_t rows) {
  if (distinct.size() < 20) return true;
  if (std::ranges::contains(table.columns, ColumnType::text, &TableColumn::type)) return false;
  double possible = is_given(table.sparse) ? INFINITY : 1;
  for (std::size_t slot = 0; slot < table.numbers.columns; ++slot) {
    std::unordered_set<double> values;
    for (const std::uint32_t row : distinct)
      values.insert(std::fmin(table.number(row, slot), INFINITY));
    if (values.size() > 32) return false;
    possible *= static_cast<double>(values.size());
  }
  for (const TextColumn& column : table.texts) {
    std::unordered_set<std::string_view> values;
    for (const std::uint32_t row : distinct) values.insert(column[row]);
    possible *= static_cast<double>(values.size());
  }
  return possible <= 16 * static_cast<double>(distinct.size()) || rows >= 10 * distinct.size();
}

}  // namespace polytome::first_release
