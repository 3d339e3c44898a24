#pragma once

#include <cstdint>
#include <vector>

#include "data/examples.hpp"

namespace polytome {

/// Replaces identical rows by one that has their total weight, and orders the rows by their
/// contents. A sum over the result is then the same, to the bit, for any order of the rows and for
/// copies in place of weights. `weights` is per row of the examples; empty means 1.
void merge_duplicates(const Examples& examples, std::vector<std::uint32_t>& rows,
                      std::vector<float>& weights);

}  // namespace polytome
