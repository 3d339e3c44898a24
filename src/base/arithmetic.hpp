#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace polytome {

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return divide_up(value, multiple) * multiple;
}

/// Rounds up to a multiple of `power`, which must be a power of two, without dividing.
constexpr std::size_t align_up(std::size_t value, std::size_t power) {
  return (value + power - 1) & ~(power - 1);
}

/// Splits `total` into the fewest even pieces of at most `most`; returns their size, rounded up.
constexpr std::size_t even_piece(std::size_t total, std::size_t most, std::size_t multiple = 1) {
  return round_up(total <= most ? total : divide_up(total, divide_up(total, most)), multiple);
}

/// Returns part / whole, or 0 unless `whole` is positive.
template <class A, class B>
constexpr double ratio(A part, B whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0.0;
}

template <class T>
bool all_finite(const std::vector<T>& values) {
  return std::ranges::count_if(values, [](T value) { return !std::isfinite(value); }) == 0;
}

}  // namespace polytome
