#pragma once

#include <array>
#include <span>

#include "polytome/evaluate.hpp"

namespace polytome {

/// Counts each class's expected and observed cases. A mean gap over all rows would hide a rare
/// class, whose probabilities can be double the truth and still be only a point away from it.
class CalibrationCounts {
 public:
  explicit CalibrationCounts(std::size_t classes) : sums_(classes) {}

  void add(std::size_t j, float probability, bool is_true, bool is_answered) {
    const auto add_to = [&](Sums& sums) {
      sums = {sums.rows + 1, sums.expected + probability,
              sums.variance + probability * (1 - probability), sums.observed + (is_true ? 1 : 0)};
    };
    add_to(sums_[j][0]);
    if (probability >= 0.1F) add_to(sums_[j][1]);
    if (is_answered) add_to(sums_[j][2]);
  }

  /// The result has the model's other scores, and its classes' names.
  [[nodiscard]] CalibrationCheck judge(const Evaluation& result) const;

 private:
  struct Sums {
    double rows = 0;
    double expected = 0;
    double variance = 0;
    double observed = 0;
  };

  std::vector<std::array<Sums, 3>> sums_;  // [class][CalibrationCheck::Among]
};

}  // namespace polytome
