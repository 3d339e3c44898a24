#include "data/sparse.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace polytome {

void SparseRows::append(const SparseMatrix& more) {
  const std::int64_t first = more.starts[0];
  const std::int64_t shift = static_cast<std::int64_t>(indices.size()) - first;
  std::transform(more.starts + 1, more.starts + 1 + more.rows, starts.extend(more.rows),
                 [&](std::int64_t start) { return start + shift; });
  indices.append({more.indices + first, more.indices + more.starts[more.rows]});
  values.append({more.values + first, more.values + more.starts[more.rows]});
}

void transpose(const SparseMatrix& matrix, std::span<const std::uint32_t> rows,
               std::span<const std::uint32_t> line_of, std::size_t lines, SparseRows& out) {
  const auto for_each_entry = [&](const auto& visit) {
    for (std::size_t r = 0; r < rows.size(); ++r) {
      for (std::int64_t e = matrix.starts[rows[r]]; e < matrix.starts[rows[r] + 1]; ++e) {
        const auto column = static_cast<std::size_t>(matrix.indices[e]);
        visit(r, line_of.empty() ? column : line_of[column], matrix.values[e]);
      }
    }
  };
  // This is a counting sort. In the fill, starts[line + 1] runs from that line's start to its end.
  out.starts.resize(lines + 2);
  std::int64_t* starts = out.starts.data();
  std::fill_n(starts, lines + 2, 0);
  for_each_entry([&](std::size_t, std::size_t line, float) { ++starts[line + 2]; });
  std::partial_sum(starts, starts + lines + 2, starts);
  out.indices.resize(starts[lines + 1]);
  out.values.resize(starts[lines + 1]);
  for_each_entry([&](std::size_t r, std::size_t line, float value) {
    const std::int64_t at = starts[line + 1]++;
    out.indices[at] = static_cast<std::int32_t>(r);
    out.values[at] = value;
  });
  out.starts.resize(lines + 1);
}

void check_sparse(const SparseMatrix& matrix) {
  if (matrix.columns > limits::feature_index) {
    fail("a sparse matrix has at most {} columns", with_commas(limits::feature_index));
  }
  if (matrix.starts[0] < 0 || !std::is_sorted(matrix.starts, matrix.starts + matrix.rows + 1)) {
    fail("the sparse matrix is malformed: its rows' starts must ascend");
  }
  for (std::size_t r = 0; r < matrix.rows; ++r) {
    for (std::int64_t e = matrix.starts[r]; e < matrix.starts[r + 1]; ++e) {
      if (static_cast<std::size_t>(matrix.indices[e]) >= matrix.columns) {
        fail("the sparse matrix is malformed: row {} has the index {}", r, matrix.indices[e]);
      }
      if (std::abs(matrix.values[e]) <= limits::magnitude) continue;
      fail(
          "the feature at row {}, column {} (counted from 0) is {}; sparse features must be finite",
          r, matrix.indices[e], std::isnan(matrix.values[e]) ? "NaN" : "inf or too large");
    }
  }
}

}  // namespace polytome
