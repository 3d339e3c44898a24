#include "backend/cpu/decide.hpp"

#include <algorithm>
#include <cmath>

namespace polytome::cpu {
namespace {

std::int32_t cheapest_class(Task task, const DecisionRule& rule, const LogitView& logits,
                            std::size_t row) {
  const std::size_t classes = task == Task::binary ? 2 : logits.outputs;
  const auto logit = [&](std::size_t i) {
    if (task == Task::binary && i-- == 0) return 0.0F;
    return logits(row, i) + (rule.offsets.empty() ? 0 : rule.offsets[i]);
  };
  float largest = logit(0);
  for (std::size_t i = 1; i < classes; ++i) largest = std::max(largest, logit(i));
  thread_local std::vector<double> expected;
  expected.assign(classes, 0);
  for (std::size_t i = 0; i < classes; ++i) {
    const double chance = std::exp(double{logit(i)} - largest);
    for (std::size_t j = 0; j < classes; ++j) expected[j] += chance * rule.costs[i * classes + j];
  }
  return static_cast<std::int32_t>(std::ranges::min_element(expected) - expected.begin());
}

}  // namespace

void decide(Task task, const DecisionRule& rule, const LogitView& logits, std::int32_t* out) {
  const auto offset = [&](std::size_t j) { return rule.offsets.empty() ? 0 : rule.offsets[j]; };
  for (std::size_t r = 0; r < logits.rows; ++r) {
    if (!rule.costs.empty()) {
      *out++ = cheapest_class(task, rule, logits, r);
    } else if (task == Task::multiclass) {
      std::size_t best = 0;
      float largest = logits(r, 0) + offset(0);
      for (std::size_t j = 1; j < logits.outputs; ++j) {
        const float shifted = logits(r, j) + offset(j);
        best = shifted > largest ? j : best;
        largest = std::max(largest, shifted);
      }
      *out++ = static_cast<std::int32_t>(best);
    } else {
      for (std::size_t j = 0; j < logits.outputs; ++j)
        *out++ = logits(r, j) + offset(j) > 0 ? 1 : 0;
    }
  }
}

}  // namespace polytome::cpu
