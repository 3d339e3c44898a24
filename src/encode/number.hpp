#pragma once

#include "encode/column_kind.hpp"

namespace polytome {

/// This kind covers numbers and booleans. A column with gaps in training gets a missing indicator.
const ColumnKind& number_kind();

/// Returns the scaling that the plan asks for, from the moments of one slot.
NumberScaling scaling_for(const ColumnMoments& moments, std::size_t slot, const EncoderPlan& plan);

/// Returns an even sample of the rows that is large enough for the quantiles of so many columns.
std::vector<std::uint32_t> rows_for_quantiles(Rows rows, std::size_t columns);

/// Returns the median, and the interquartile range or, where most values are equal, a sixth of the
/// range from the 1st to the 99th percentile. It reorders the values, of which there must be some.
std::pair<double, double> robust_spread(std::span<double> values);

/// Returns 1 / the standard deviation, or 1 for a constant column.
float standardizing_scale(double mean, double variance);

}  // namespace polytome
