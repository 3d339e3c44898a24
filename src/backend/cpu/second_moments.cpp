#include "backend/cpu/second_moments.hpp"

#include <algorithm>
#include <cmath>

#include "backend/cpu/gather.hpp"
#include "backend/cpu/layout.hpp"

namespace polytome::cpu {

void second_moments(const Kernels& kernels, ThreadPool& pool, const Dataset& data, Rows rows,
                    std::span<const float> weights, std::span<const float> column_scales,
                    std::span<float> out) {
  constexpr std::size_t batch_rows = 256;
  constexpr std::size_t gathered_rows = 32;
  constexpr std::size_t band_lines = 48;  // whole tiles, and whole vectors
  const std::size_t features = data.features.columns;
  const std::size_t size = features + 1;
  const bool parallel = size > 2 * band_lines;
  OwnedBlock batch_memory(batch_rows, size, kernels.lanes);
  OwnedBlock transposed_memory(size, batch_rows, kernels.lanes);
  OwnedBlock sum_memory(size, size, kernels.lanes);
  const Block batch = batch_memory.block();
  const Block transposed = transposed_memory.block();
  const Block sums = sum_memory.block();

  for (std::size_t start = 0; start < rows.size(); start += batch_rows) {
    const std::size_t count = std::min(batch_rows, rows.size() - start);
    const auto gather = [&](std::size_t task, std::size_t /*worker*/) {
      const std::size_t first = task * gathered_rows;
      const Rows some = rows.subspan(start + first, std::min(gathered_rows, count - first));
      gather_rows(kernels, data, some, {0, features}, batch.at(first, 0));
      for (std::size_t r = first; r < first + some.size(); ++r) {
        const float root = std::sqrt(weights[start + r]);
        float* row = batch[r];
        for (std::size_t j = 0; j < features; ++j) row[j] *= root * column_scales[j];
        row[features] = root;
      }
      kernels.transpose(batch.at(first, 0), some.size(), size, transposed.at(0, first));
    };
    pool.run(divide_up(count, gathered_rows), gather, parallel);

    const auto add_band = [&](std::size_t band, std::size_t /*worker*/) {
      const std::size_t first = band * band_lines;
      kernels.multiply({.a = transposed[first],
                        .a_line_step = transposed.stride,
                        .a_depth_step = 1,
                        .b = batch.at(0, first),
                        .c = sums.at(first, first),
                        .lines = std::min(band_lines, size - first),
                        .columns = size - first,
                        .depth = count,
                        .add = true});
    };
    pool.run(divide_up(size, band_lines), add_band, parallel);
  }
  for (std::size_t i = 0; i < size; ++i) std::copy(sums[i] + i, sums[i] + size, &out[i * size + i]);
}

}  // namespace polytome::cpu
