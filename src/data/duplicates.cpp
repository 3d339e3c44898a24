#include "data/duplicates.hpp"

#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace polytome {

RowHash hash_features(const Table& table, std::size_t row, std::uint64_t seed) {
  for (const TextColumn& column : table.texts) {
    seed = XXH3_64bits_withSeed(column[row].data(), column[row].size(), seed);
  }
  XXH128_hash_t bits{};
  if (const SparseMatrix& sparse = table.sparse; is_given(sparse)) {
    const std::int64_t first = sparse.starts[row];
    const std::size_t bytes = (sparse.starts[row + 1] - first) * sizeof(float);
    seed = XXH3_64bits_withSeed(sparse.indices + first, bytes, seed);
    bits = XXH3_128bits_withSeed(sparse.values + first, bytes, seed);
  } else {
    const std::size_t columns = table.numbers.columns;
    const auto hash = [&](const auto* values) {
      return XXH3_128bits_withSeed(values + row * columns, columns * sizeof *values, seed);
    };
    bits = std::visit(hash, table.numbers.values);
  }
  return {bits.high64, bits.low64};
}

void merge_duplicates(const Examples& examples, std::vector<std::uint32_t>& rows,
                      std::vector<float>& weights) {
  const auto key_of = [&](std::size_t row) {
    const std::size_t outputs = examples.outputs();
    return hash_features(examples.table, row,
                         examples.targets.empty() ? examples.labels[row]
                                                  : XXH3_64bits(&examples.targets[row * outputs],
                                                                outputs * sizeof(float)));
  };
  std::vector<std::pair<RowHash, std::uint32_t>> keyed;
  keyed.reserve(rows.size());
  for (const std::uint32_t row : rows) keyed.emplace_back(key_of(row), row);
  std::ranges::sort(keyed);

  weights.resize(examples.rows(), 1);
  rows.clear();
  double total = 0;
  for (std::size_t i = 0; i < keyed.size(); ++i) {
    const auto& [key, row] = keyed[i];
    total += weights[row];
    if (i + 1 < keyed.size() && keyed[i + 1].first == key) continue;
    weights[row] = static_cast<float>(std::exchange(total, 0));
    rows.push_back(row);
  }
}

}  // namespace polytome
