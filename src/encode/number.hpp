#pragma once

#include "encode/column_kind.hpp"

namespace polytome {

/// Numbers and booleans. A column that had gaps in training has one input that marks them.
const ColumnKind& number_kind();

/// Returns the scaling that the plan asks for, from the moments of one slot.
NumberScaling scaling_for(const ColumnMoments& moments, std::size_t slot, const EncoderPlan& plan);

/// Returns 1 / the standard deviation, or 1 for a constant column.
float standardizing_scale(double mean, double variance);

}  // namespace polytome
