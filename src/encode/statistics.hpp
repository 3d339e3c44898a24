#pragma once

#include <span>
#include <vector>

#include "base/thread_pool.hpp"
#include "data/dataset.hpp"

namespace polytome {

/// Weighted means and variances of the values that are not NaN.
struct ColumnMoments {
  std::vector<double> means;      // 0 for a column with no value.
  std::vector<double> variances;  // Exactly 0 for a constant column.
  std::vector<bool> has_gaps;
};

/// `matrix` holds x − origin, or x where `origin` is empty. Throws a DataError for an infinity.
ColumnMoments column_moments(const Matrix& matrix, std::span<const double> origin, Rows rows,
                             std::span<const float> weights, ThreadPool& pool);

}  // namespace polytome
