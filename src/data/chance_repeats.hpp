// Tells copies from chance repeats.
//
// Equal rows are either copies, which new data will not repeat, or chance repeats, which it will.
// The test compares the number of equal pairs with the largest of three estimates of how many
// chance would give. docs/trust.md describes them.
#pragma once

#include "data/row_keys.hpp"

namespace polytome {

/// The rows that have one key.
struct EqualRows {
  [[nodiscard]] double pairs() const { return size * (size - 1) / 2; }

  Rows rows;  // They are in the order of their outcomes.
  double size = 0;
  double agreeing_pairs = 0;  // These pairs also have the same outcome.
};

/// Returns the equal pairs that were seen, divided by a generous estimate of those due to chance.
/// `agreement` is the probability that two random rows have the same outcome.
double excess_of_pairs(const RowKeys& keys, std::span<const EqualRows> sets, double agreement);

}  // namespace polytome
