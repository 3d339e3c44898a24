#include "encode/statistics.hpp"

#include <algorithm>
#include <cmath>

#include "backend/cpu/array_kernels.hpp"
#include "base/arithmetic.hpp"
#include "base/limits.hpp"

namespace polytome {
namespace {

/// Returns each column's first value that is not NaN, or 0.
std::vector<double> first_values(const Matrix& matrix, Rows rows) {
  std::vector<double> first(matrix.columns);
  const auto find = [&](const auto* values) {
    for (std::size_t j = 0; j < matrix.columns; ++j) {
      const auto value = [&](std::size_t row) -> double {
        return values[row * matrix.columns + j];
      };
      const auto found =
          std::ranges::find_if(rows, [&](auto row) { return !std::isnan(value(row)); });
      first[j] = found == rows.end() || std::isinf(value(*found)) ? 0 : value(*found);
    }
  };
  std::visit(find, matrix.values);
  return first;
}

}  // namespace

ColumnMoments column_moments(const Matrix& matrix, std::span<const double> origin, Rows rows,
                             std::span<const float> weights, ThreadPool& pool) {
  const std::size_t columns = matrix.columns;
  if (columns == 0) return {};
  const std::size_t shard_rows = std::max(divide_up(rows.size(), 8), divide_up(100'000, columns));
  const std::size_t shards = divide_up(rows.size(), shard_rows);
  // Differences from a first value do not cancel, as sums of squares would.
  const std::vector<double> first = first_values(matrix, rows);
  std::vector<cpu::MomentSums> sums(shards);
  pool.run(shards, [&](std::size_t shard, std::size_t /*worker*/) {
    const std::size_t start = shard * shard_rows;
    sums[shard] = cpu::sum_moments(
        matrix, rows.subspan(start, std::min(shard_rows, rows.size() - start)), weights, first);
  });

  ColumnMoments moments;
  for (std::size_t j = 0; j < columns; ++j) {
    double weight = 0;
    double difference = 0;
    double square = 0;
    bool has_gaps = false;
    for (const cpu::MomentSums& shard : sums) {
      weight += shard.weights[j];
      difference += shard.differences[j];
      square += shard.squares[j];
      has_gaps = has_gaps || shard.weights[j] < shard.total_weight;
    }
    if (!(std::abs(first[j]) + std::sqrt(square) <= limits::magnitude)) {
      require_finite(matrix, rows, true);
    }
    const double shift = ratio(difference, weight);
    moments.means.push_back(first[j] + shift + (origin.empty() ? 0 : origin[j]));
    moments.variances.push_back(std::max(ratio(square, weight) - shift * shift, 0.0));
    moments.has_gaps.push_back(has_gaps);
  }
  return moments;
}

}  // namespace polytome
