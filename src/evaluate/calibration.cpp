#include "evaluate/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/arithmetic.hpp"

namespace polytome {
namespace {

using Verdict = CalibrationCheck::Verdict;

/// Returns the likelihood-ratio statistic of the observed count against the expected one. The
/// binomial that it assumes is given the variance that the rows' own probabilities have.
double deviance(double rows, double expected, double variance, double observed) {
  const auto term = [](double seen, double mean) {
    return seen > 0 ? seen * std::log(seen / std::max(mean, 1e-3)) : 0;
  };
  const double binomial = expected * (1 - expected / rows);
  return 2 * (term(observed, expected) + term(rows - observed, rows - expected)) * (binomial + 1) /
         (variance + 1);
}

/// Judges the mean gap, beside the half-normal one that chance leaves in each bin.
Verdict judge_mean_gap(const Evaluation& result) {
  if (result.calibration_error <= 0.02) return Verdict::good;
  double rows = 0;
  double deviations = 0;
  double variances = 0;
  double excess = 0;
  for (const auto& [count, p, frequency] : result.reliability) {
    rows += static_cast<double>(count);
    excess += static_cast<double>(count) * (p - frequency) *
              (result.task == Task::multilabel && p < 0.5 ? -1 : 1);
    deviations += std::sqrt(static_cast<double>(count) * p * (1 - p));
    variances += static_cast<double>(count) * p * (1 - p);
  }
  const double by_chance = (0.8 * deviations + 1.8 * std::sqrt(variances)) / rows;
  if (result.calibration_error <= by_chance) return Verdict::uncertain;
  return excess > 0 ? Verdict::too_sure : Verdict::too_unsure;
}

}  // namespace

CalibrationCheck CalibrationCounts::judge(const Evaluation& result) const {
  constexpr double tolerance = 0.2;
  // Chance passes this about once in a hundred evaluations, over all the comparisons together.
  const double critical = 2 * std::log(100 * static_cast<double>(sums_.size()));
  CalibrationCheck check;
  std::pair worst(Verdict::good, -1.0);
  for (const auto& [j, regions] : std::views::enumerate(sums_)) {
    for (const auto& [among, sums] : std::views::enumerate(regions)) {
      const auto& [rows, expected, variance, observed] = sums;
      // A binary model's counts mirror each other, and its rarer class is the one to name.
      if (rows == 0 || (result.task == Task::binary && 2 * regions[0].observed > regions[0].rows))
        continue;
      const double evidence = deviance(rows, expected, variance, observed);
      // The gap is measured against the cases or their absences, whichever are fewer.
      const double scale =
          std::max(std::min(expected, rows - expected), 0.02 * std::min(expected, rows));
      const double gap = std::abs(observed - expected) / (scale + 1);
      const bool is_open =
          among == 0 &&
          (gap > 2 * tolerance || (result.task == Task::binary && (gap > tolerance || scale < 10)));
      const Verdict verdict = gap > tolerance && evidence > critical ? Verdict::poor
                              : is_open                              ? Verdict::uncertain
                                                                     : Verdict::good;
      if (std::pair(verdict, evidence) <= worst) continue;
      worst = {verdict, evidence};
      check = {
          verdict,  result.per_class[j].name,           static_cast<CalibrationCheck::Among>(among),
          expected, static_cast<std::size_t>(observed), verdict == Verdict::poor};
    }
  }
  check.verdict = std::max(check.verdict, judge_mean_gap(result));
  return check;
}

}  // namespace polytome
