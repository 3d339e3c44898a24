#pragma once

#include <span>
#include <vector>

#include "base/team.hpp"
#include "data/examples.hpp"

namespace polytome {

/// Weighted means and variances of the features, as the user gave them.
struct ColumnMoments {
  std::vector<double> means;
  std::vector<double> variances;  // Exactly 0 for a constant column.
};

ColumnMoments column_moments(const Examples& examples, Rows rows, std::span<const float> weights,
                             Team& team);

/// Mean 0 and variance 1. A constant column is only centered.
Encoder standardizing_encoder(const ColumnMoments& moments);

/// The encoder's float32 form, for values stored as x − origin (empty: as x).
Scaling scaling_of(const Encoder& encoder, std::span<const double> origin = {});

}  // namespace polytome
