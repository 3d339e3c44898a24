// One thread block computes a small matrix product.
#pragma once

#include "backend/cuda/numbers.hpp"

// Offsets within a row or a small matrix are ints, which a GPU multiplies faster.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace polytome::cuda {

/// A factor is a row-major matrix or its transpose. Its rows start on multiples of four floats.
template <bool transposed>
struct Factor {
  const float* values;
  int stride;

  /// Returns the four-by-four square whose corner is (i, j).
  [[nodiscard]] POLYTOME_FORMULA std::array<Quad, 4> square(int i, int j) const {
    std::array<Quad, 4> stored;
    const float* corner = values + (transposed ? j * stride + i : i * stride + j);
    for (int k = 0; k < 4; ++k) stored[k] = Quad::load(corner + k * stride);
    std::array<Quad, 4> result;
    for (int k = 0; k < 16; ++k)
      result[k / 4][k % 4] = transposed ? stored[k % 4][k / 4] : stored[k / 4][k % 4];
    return result;
  }
};

/// Holds a product in shared memory, as one matrix of partial sums for each part of the depth.
struct PartialSums {
  static constexpr int most_parts = 64;

  /// Each part is followed by a gap, which puts the same place in the next part in another bank.
  static constexpr int floats_for(int threads) { return 16 * threads + 4 * most_parts; }

  [[nodiscard]] POLYTOME_FORMULA float at(int i, int j) const {
    float sum = 0;
    POLYTOME_UNROLL(8)
    for (int part = 0; part < parts; ++part) sum += values[part * part_stride + i * stride + j];
    return sum;
  }

  [[nodiscard]] POLYTOME_FORMULA Quad quad_at(int i, int j) const {
    Quad sum{};
    POLYTOME_UNROLL(4)
    for (int part = 0; part < parts; ++part) {
      const Quad term = Quad::load(values + part * part_stride + i * stride + j);
      for (int k = 0; k < 4; ++k) sum[k] += term[k];
    }
    return sum;
  }

  float* values;
  int stride, parts, part_stride;
};

/// Returns ⌈log₂ count⌉. Tasks are numbered in powers of two, because a GPU divides slowly.
POLYTOME_FORMULA int bits_for(int count) { return bit_width(count - 1); }

/// Multiplies a, which is [rows][depth], by b, which is [depth][columns]. Each size is a multiple
/// of 4, and the result, with its sides raised to powers of two, has at most 16 values per thread.
/// A thread sums one four-by-four square over a part of the depth, so that a small result still
/// occupies them all.
template <bool a_transposed, bool b_transposed>
POLYTOME_FORMULA PartialSums multiply(const ThreadBlock& block, Factor<a_transposed> a,
                                      Factor<b_transposed> b, int rows, int columns, int depth,
                                      float* room) {
  const int row_bits = bits_for(rows / 4);
  const int column_bits = bits_for(columns / 4);
  const int part_bits = min(bits_for(min(depth / 4, +PartialSums::most_parts)),
                            bits_for(block.threads) - row_bits - column_bits);
  const PartialSums sums{room, columns, min(1 << part_bits, depth / 4), rows * columns + 4};
  block.for_each(1 << (row_bits + column_bits + part_bits), [&](int thread) {
    // Neighbouring threads read neighbouring values of b.
    const int low_bits = b_transposed ? part_bits : column_bits;
    const int low = thread & ((1 << low_bits) - 1);
    const int high = thread >> (low_bits + row_bits);
    const int i = 4 * (thread >> low_bits & ((1 << row_bits) - 1));
    const int j = 4 * (b_transposed ? high : low);
    const int part = b_transposed ? low : high;
    if (i >= rows || j >= columns || part >= sums.parts) return;
    std::array<Quad, 4> c{};
    POLYTOME_UNROLL(2)
    for (int k = 4 * part; k < depth; k += 4 * sums.parts) {
      const std::array<Quad, 4> left = a.square(i, k);
      const std::array<Quad, 4> right = b.square(k, j);
      POLYTOME_UNROLL(64)
      for (int n = 0; n < 64; ++n) {
        float& sum = c[n / 4 % 4][n % 4];
        sum = mul_add(left[n / 4 % 4][n / 16], right[n / 16][n % 4], sum);
      }
    }
    for (int r = 0; r < 4; ++r) c[r].store(room + part * sums.part_stride + (i + r) * columns + j);
  });
  return sums;
}

}  // namespace polytome::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
