#include "data/row_keys.hpp"

#include <xxhash.h>

#include <bit>
#include <cmath>
#include <unordered_map>

#include "base/arithmetic.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "data/labels.hpp"

namespace polytome {
namespace {

/// Hashes a cell's letters and digits, whatever their case. Most cells are short and ASCII, and for
/// those this loop is several times as fast as fold_words.
std::uint64_t hash_words(std::string_view cell, std::uint64_t seed) {
  thread_local std::string folded;
  if (!is_ascii(cell)) {
    fold_words(cell, folded);
    cell = folded;
  }
  std::uint64_t hash = seed ^ (seed >> 29) ^ 0x9e3779b97f4a7c15;
  for (const unsigned char byte : cell) {
    const bool is_letter = static_cast<unsigned>((byte | 0x20) - 'a') < 26;
    const bool counts = is_letter || static_cast<unsigned>(byte - '0') < 10 || byte >= 0x80;
    hash = counts ? (hash ^ (is_letter ? byte | 0x20 : byte)) * 0x100000001b3 : hash;
  }
  return hash * 0xff51afd7ed558ccd;
}

std::uint64_t hash_numbers(const Matrix& numbers, std::size_t row) {
  const auto hash = [&](const auto* values) {
    return XXH3_64bits(values + row * numbers.columns, numbers.columns * sizeof *values);
  };
  return std::visit(hash, numbers.values);
}

std::uint64_t hash_entries(const SparseMatrix& sparse, std::size_t row) {
  const std::int64_t first = sparse.starts[row];
  const std::size_t bytes = (sparse.starts[row + 1] - first) * sizeof(float);
  return XXH3_64bits_withSeed(sparse.values + first, bytes,
                              XXH3_64bits(sparse.indices + first, bytes));
}

}  // namespace

std::uint64_t RowKeys::of_row(std::size_t row) const {
  if (!ignored_.empty()) {
    std::uint64_t key = 0;
    for (std::size_t j = 0; j < ignored_.size(); ++j)
      key = XXH3_64bits_withSeed(&key, sizeof key, of_cell(row, j));
    return key;
  }
  if (is_given(table_.sparse)) return hash_entries(table_.sparse, row);
  std::uint64_t key = hash_numbers(table_.numbers, row);
  for (const TextColumn& column : table_.texts) key = hash_words(column[row], key);
  return key;
}

std::uint64_t RowKeys::of_row(const Cells& cells, std::size_t row) const {
  if (is_given(cells.sparse)) return hash_entries(cells.sparse, row);
  Matrix numbers = some_rows(cells.numbers, row, 1);
  thread_local std::vector<float> narrowed;
  if (const auto* const* doubles = std::get_if<const double*>(&numbers.values)) {
    narrowed.resize(numbers.columns);
    narrow(*doubles, 1, table_.store.origin(), narrowed.data());
    numbers.values = narrowed.data();
  }
  std::uint64_t key = hash_numbers(numbers, 0);
  for (std::size_t slot = 0; slot < table_.texts.size(); ++slot)
    key = hash_words(cells.text(row, slot), key);
  return key;
}

std::vector<std::uint64_t> RowKeys::of_rows(Rows rows, ThreadPool& pool) const {
  constexpr std::size_t piece = 2048;
  std::vector<std::uint64_t> keys(rows.size());
  pool.run(divide_up(rows.size(), piece), [&](std::size_t task, std::size_t /*worker*/) {
    for (std::size_t i = task * piece; i < std::min((task + 1) * piece, rows.size()); ++i)
      keys[i] = of_row(rows[i]);
  });
  return keys;
}

std::size_t RowKeys::columns() const {
  return is_given(table_.sparse) ? table_.sparse.columns
                                 : table_.numbers.columns + table_.texts.size();
}

std::uint64_t RowKeys::of_cell(std::size_t row, std::size_t column) const {
  if (!ignored_.empty() && ignored_[column]) return 0;
  if (const SparseMatrix& sparse = table_.sparse; is_given(sparse)) {
    for (std::int64_t e = sparse.starts[row]; e < sparse.starts[row + 1]; ++e) {
      if (std::cmp_equal(sparse.indices[e], column))
        return std::bit_cast<std::uint32_t>(sparse.values[e]);
    }
    return 0;
  }
  const std::size_t numbers = table_.numbers.columns;
  if (column >= numbers) return hash_words(table_.texts[column - numbers][row], 0);
  const double value = table_.number(row, column);
  return std::bit_cast<std::uint64_t>(std::isnan(value) ? INFINITY : value);
}

std::vector<std::uint32_t> rows_to_find_twins(const Table& table) {
  const double chance =
      table.is_sample() ? 1 : ratio(2000 + 20 * std::sqrt(table.rows), table.rows);
  Random random(0, Stream::permutation);
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < table.rows; ++row) {
    if (random.uniform() < chance) rows.push_back(row);
  }
  return rows;
}

std::vector<std::int32_t> outcomes_of(const Examples& examples) {
  std::vector<std::int32_t> outcomes(examples.rows(), no_label);
  std::unordered_map<std::uint64_t, std::int32_t> sets;
  const std::size_t width = examples.outputs();
  for (std::size_t row = 0; row < outcomes.size(); ++row) {
    if (!examples.is_labelled(row)) continue;
    if (examples.task != Task::multilabel) {
      outcomes[row] = examples.class_of(row);
      continue;
    }
    const std::uint64_t set = XXH3_64bits(&examples.targets[row * width], width * sizeof(float));
    outcomes[row] = sets.try_emplace(set, sets.size()).first->second;
  }
  return outcomes;
}

}  // namespace polytome
