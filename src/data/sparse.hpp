#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.hpp"
#include "polytome/data.hpp"

namespace polytome {

inline bool is_given(const SparseMatrix& matrix) { return matrix.starts != nullptr; }

/// Owns a sparse matrix that is built a row at a time.
struct SparseRows {
  SparseRows() { starts.resize(1); }

  void clear() {
    starts.resize(1);
    indices.resize(0);
    values.resize(0);
  }
  void add(std::size_t index, float value) {
    *indices.extend(1) = static_cast<std::int32_t>(index);
    *values.extend(1) = value;
  }
  void end_row() { *starts.extend(1) = static_cast<std::int64_t>(indices.size()); }
  void append(const SparseMatrix& more);

  [[nodiscard]] SparseMatrix view(std::size_t columns) const {
    return {starts.data(), indices.data(), values.data(), starts.size() - 1, columns};
  }

  Buffer<std::int64_t> starts;
  Buffer<std::int32_t> indices;
  Buffer<float> values;
};

/// Writes the transpose of some rows, whose places in `rows` become the indices. Column j becomes
/// row line_of[j] of `lines` rows, or row j where `line_of` is empty.
void transpose(const SparseMatrix& matrix, std::span<const std::uint32_t> rows,
               std::span<const std::uint32_t> line_of, std::size_t lines, SparseRows& out);

/// Throws a DataError unless a user's matrix is well formed and its values are finite.
void check_sparse(const SparseMatrix& matrix);

}  // namespace polytome
