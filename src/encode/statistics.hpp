#pragma once

#include <span>
#include <vector>

#include "base/thread_pool.hpp"
#include "data/dataset.hpp"

namespace polytome {

/// Holds the weighted means and variances of the values that are not NaN.
struct ColumnMoments {
  std::vector<double> means;      // A column with no value has a mean of 0.
  std::vector<double> variances;  // A constant column has a variance of exactly 0.
  std::vector<bool> has_gaps;
};

/// `matrix` holds x − origin, or x where `origin` is empty. Throws a DataError for an infinity.
ColumnMoments column_moments(const Matrix& matrix, std::span<const double> origin, Rows rows,
                             std::span<const float> weights, ThreadPool& pool);

}  // namespace polytome
