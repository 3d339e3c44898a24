// These functions copy a batch's dense features into a block of scaled floats.
#pragma once

#include "backend/cpu/kernels.hpp"

namespace polytome::cpu {

/// Writes the scaled `columns` of rows[r] to out[r], and fills in missing values. Throws a
/// DataError that names any value that cannot be used.
void gather_rows(const Kernels& kernels, const Dataset& data, Rows rows, Span columns, Block out);

/// Writes all the scaled features as [rows][features], without padding.
inline void scaled_features(const Dataset& data, Rows rows, std::span<float> out) {
  gather_rows(kernels(), data, rows, {0, data.features.columns},
              {out.data(), data.features.columns});
}

/// Returns where a kernel can prefetch these rows, from `first_column` on.
Upcoming upcoming_rows(const Dataset& data, Rows rows, std::size_t first_column);

/// Zeroes each line from `count` to the end of its vector.
inline void clear_padding(const Kernels& kernels, Block block, std::size_t lines,
                          std::size_t count) {
  const std::size_t padded = align_up(count, kernels.lanes);
  for (std::size_t i = 0; i < lines; ++i) std::fill(block[i] + count, block[i] + padded, 0.0F);
}

/// Sets out[r][j] = block[j][r]. `out` has no padding.
template <class T>
void copy_by_row(ConstBlock block, std::size_t columns, std::size_t rows, T* out) {
  for (std::size_t r = 0; r < rows; ++r) {
    for (std::size_t j = 0; j < columns; ++j) *out++ = block[j][r];
  }
}

}  // namespace polytome::cpu
