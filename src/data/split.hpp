#pragma once

#include <cstdint>
#include <vector>

#include "data/examples.hpp"

namespace polytome {

struct Split {
  std::vector<std::uint32_t> training;  // Both in ascending order.
  std::vector<std::uint32_t> validation;
};

/// Holds out `fraction` of each class at random, but never a class's last row. Multi-label rows go
/// by their rarest label.
Split stratified_split(const Examples& examples, Rows rows, double fraction, std::uint64_t seed);

}  // namespace polytome
