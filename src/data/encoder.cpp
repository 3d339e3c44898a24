#include "data/encoder.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/limits.hpp"

namespace polytome {

ColumnMoments column_moments(const Examples& examples, Rows rows, std::span<const float> weights,
                             Team& team) {
  const std::size_t columns = examples.features.columns;
  const std::size_t shard_rows = std::max(divide_up(rows.size(), 8), divide_up(100'000, columns));
  const std::size_t shards = divide_up(rows.size(), shard_rows);
  // Sums of differences from the first row, which do not cancel as sums of squares would.
  struct Sums {
    double weight = 0;
    std::vector<double> differences;
    std::vector<double> squares;
  };
  std::vector<Sums> sums(shards);
  std::vector<double> first(columns);
  std::visit(
      [&](const auto* values) {
        std::copy_n(values + rows[0] * columns, columns, first.begin());
        team.run(shards, [&](std::size_t shard, std::size_t /*worker*/) {
          Sums mine{0, std::vector<double>(columns), std::vector<double>(columns)};
          const std::size_t end = std::min(rows.size(), (shard + 1) * shard_rows);
          for (std::size_t i = shard * shard_rows; i < end; ++i) {
            const auto* row = values + rows[i] * columns;
            const double weight = weights.empty() ? 1 : weights[rows[i]];
            mine.weight += weight;
            for (std::size_t j = 0; j < columns; ++j) {
              const double difference = row[j] - first[j];
              mine.differences[j] += weight * difference;
              mine.squares[j] += weight * difference * difference;
            }
          }
          sums[shard] = std::move(mine);
        });
      },
      examples.features.values);

  ColumnMoments moments;
  for (std::size_t j = 0; j < columns; ++j) {
    double weight = 0;
    double difference = 0;
    double square = 0;
    for (const Sums& shard : sums) {
      weight += shard.weight;
      difference += shard.differences[j];
      square += shard.squares[j];
    }
    if (!(std::abs(first[j]) + std::sqrt(square) <= limits::magnitude)) {
      require_finite(examples.features, rows);
    }
    const double shift = difference / weight;
    moments.means.push_back(first[j] + shift + (examples.origin.empty() ? 0 : examples.origin[j]));
    moments.variances.push_back(std::max(square / weight - shift * shift, 0.0));
  }
  return moments;
}

Encoder standardizing_encoder(const ColumnMoments& moments) {
  Encoder encoder{.centers = moments.means};
  for (std::size_t j = 0; j < moments.means.size(); ++j) {
    const double deviation = std::sqrt(moments.variances[j]);
    // A spread within rounding of the mean, as between 0.3 and 0.1 + 0.2, is no signal.
    const double noise = std::max(1e-14 * std::abs(moments.means[j]), 1 / limits::magnitude);
    encoder.scales.push_back(deviation > noise ? static_cast<float>(1 / deviation) : 1);
  }
  return encoder;
}

Scaling scaling_of(const Encoder& encoder, std::span<const double> origin) {
  Scaling scaling{.scale = encoder.scales};
  bool changes_values = false;
  for (std::size_t j = 0; j < encoder.centers.size(); ++j) {
    const double center = encoder.centers[j] - (origin.empty() ? 0 : origin[j]);
    scaling.high.push_back(static_cast<float>(center));
    scaling.low.push_back(static_cast<float>(center - scaling.high.back()));
    changes_values = changes_values || center != 0 || encoder.scales[j] != 1;
  }
  return changes_values ? scaling : Scaling();
}

}  // namespace polytome
