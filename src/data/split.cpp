#include "data/split.hpp"

#include <algorithm>

#include "base/random.hpp"

namespace polytome {
namespace {

std::vector<std::vector<std::uint32_t>> strata_of(const Examples& examples, Rows rows) {
  const std::size_t classes = examples.classes.size();
  std::vector<std::vector<std::uint32_t>> strata(classes + 1);  // The last has no label on.
  if (examples.task != Task::multilabel) {
    for (const std::uint32_t row : rows) strata[examples.class_of(row)].push_back(row);
    return strata;
  }
  const auto is_on = [&](std::size_t row, std::size_t j) {
    return examples.targets[row * classes + j] > 0.5F;
  };
  std::vector<std::size_t> counts(classes);
  for (const std::uint32_t row : rows) {
    for (std::size_t j = 0; j < classes; ++j) counts[j] += is_on(row, j) ? 1 : 0;
  }
  counts.push_back(rows.size() + 1);
  for (const std::uint32_t row : rows) {
    std::size_t rarest = classes;
    for (std::size_t j = 0; j < classes; ++j) {
      if (is_on(row, j) && counts[j] < counts[rarest]) rarest = j;
    }
    strata[rarest].push_back(row);
  }
  return strata;
}

}  // namespace

Split stratified_split(const Examples& examples, Rows rows, double fraction, std::uint64_t seed) {
  Random random(seed, Stream::split);
  std::vector<bool> held_out(examples.rows());
  double owed = 0.5;  // Rounding carries over, so that many small classes add up to their share.
  for (std::vector<std::uint32_t>& stratum : strata_of(examples, rows)) {
    if (stratum.size() < 2) continue;
    random.shuffle(std::span(stratum));
    owed += fraction * static_cast<double>(stratum.size());
    const auto count = static_cast<std::size_t>(owed);
    owed -= static_cast<double>(count);
    for (std::size_t i = 0; i < std::min(count, stratum.size() - 1); ++i) {
      held_out[stratum[i]] = true;
    }
  }
  Split split;
  for (const std::uint32_t row : rows) {
    (held_out[row] ? split.validation : split.training).push_back(row);
  }
  return split;
}

}  // namespace polytome
