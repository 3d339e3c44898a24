#pragma once

#include <cstdint>
#include <vector>

#include "data/examples.hpp"

namespace polytome {

/// With this many bits, equal hashes can be taken for equal rows.
using RowHash = std::pair<std::uint64_t, std::uint64_t>;

RowHash hash_features(const Table& table, std::size_t row, std::uint64_t seed = 0);

/// Replaces identical rows by one that has their total weight, and orders the rows by their
/// contents. A sum over the result is then the same, to the bit, for any order of the rows and for
/// copies in place of weights. `weights` is per row of the examples; empty means 1.
void merge_duplicates(const Examples& examples, std::vector<std::uint32_t>& rows,
                      std::vector<float>& weights);

}  // namespace polytome
