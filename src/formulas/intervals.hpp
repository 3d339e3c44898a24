#pragma once

#include <algorithm>
#include <cmath>

namespace polytome {

/// A normal variable is within this many standard deviations of its mean 95% of the time.
inline constexpr double z_95 = 1.96;

struct Interval {
  double low = 0;
  double high = 0;
};

/// Returns Wilson's 95% interval for a proportion that was measured on n independent rows.
inline Interval wilson_interval(double proportion, double n) {
  constexpr double zz = z_95 * z_95;
  const double center = (n * proportion + zz / 2) / (n + zz);
  const double reach =
      z_95 * std::sqrt(std::max(n * proportion * (1 - proportion), 0.0) + zz / 4) / (n + zz);
  return {std::clamp(center - reach, 0.0, proportion),
          std::max(std::min(center + reach, 1.0), proportion)};
}

}  // namespace polytome
