#include "data/split.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/random.hpp"

namespace polytome {
namespace {

enum class Side { training, validation, neither };

template <class SideOf>
Split split_by(Rows rows, const Clusters& clusters, const SideOf& side_of) {
  Split split;
  for (const std::uint32_t row : rows) {
    const Side side = side_of(clusters.of_row[row], row);
    if (side == Side::training || (side == Side::validation && row % clusters.copies == 0))
      (side == Side::training ? split.training : split.validation).push_back(row);
  }
  return split;
}

bool lacks_a_side(const Split& split) { return split.training.empty() || split.validation.empty(); }

/// Groups the shuffled clusters by their rarest class. The last stratum has no positive label.
std::vector<std::vector<std::uint32_t>> strata_of(const Examples& examples, Rows rows,
                                                  const Clusters& clusters, std::uint64_t seed) {
  const std::size_t classes = examples.classes.size();
  const auto for_each_label = [&](const auto& visit) {
    const bool multilabel = examples.task == Task::multilabel;
    for (const std::size_t row : rows) {
      if (!multilabel) visit(row, examples.class_of(row));
      for (std::size_t j = 0; multilabel && j < classes; ++j) {
        if (examples.targets[row * classes + j] > 0.5F) visit(row, j);
      }
    }
  };
  std::vector<std::size_t> counts(classes);
  for_each_label([&](std::size_t /*row*/, std::size_t j) { ++counts[j]; });
  counts.push_back(rows.size() + 1);
  std::vector<std::uint32_t> rarest(clusters.sizes.size(), classes);
  for_each_label([&](std::size_t row, std::size_t j) {
    std::uint32_t& stratum = rarest[clusters.of_row[row]];
    if (counts[j] < counts[stratum]) stratum = j;
  });
  // A class that has one row in a sample has more in the data, and must be held out as often as
  // any.
  if (examples.table.sample.is_surveyed) std::ranges::fill(rarest, classes);
  std::vector<std::vector<std::uint32_t>> strata(classes + 1);
  for (std::uint32_t cluster = 0; cluster < rarest.size(); ++cluster)
    strata[rarest[cluster]].push_back(cluster);
  Random random(seed, Stream::split);
  for (auto& stratum : strata) random.shuffle(std::span(stratum));
  return strata;
}

}  // namespace

Split stratified_split(const Examples& examples, Rows rows, const Clusters& clusters,
                       double fraction, std::uint64_t seed) {
  std::vector<Side> sides(clusters.sizes.size(), Side::training);
  double owed = 0;  // The remainder is kept, so that many small classes add up to `fraction`.
  for (const auto& stratum : strata_of(examples, rows, clusters, seed)) {
    if (stratum.size() < 2) continue;
    for (const std::uint32_t cluster : stratum) owed += fraction * clusters.sizes[cluster];
    for (const std::uint32_t cluster : std::span(stratum).first(stratum.size() - 1)) {
      if (2 * owed < clusters.sizes[cluster]) continue;
      owed -= clusters.sizes[cluster];
      sides[cluster] = Side::validation;
    }
  }
  return split_by(rows, clusters,
                  [&](std::uint32_t cluster, std::uint32_t /*row*/) { return sides[cluster]; });
}

std::vector<Split> stratified_folds(const Examples& examples, Rows rows, const Clusters& clusters,
                                    std::size_t count, std::uint64_t seed) {
  std::vector<std::size_t> fold_of(clusters.sizes.size(), count);
  // Each fold counts its rows of this stratum, and then all its rows.
  std::vector<std::pair<std::size_t, std::size_t>> loads(count);
  for (auto& stratum : strata_of(examples, rows, clusters, seed)) {
    const bool only_row = stratum.size() == 1 && examples.task != Task::multilabel &&
                          clusters.sizes[stratum[0]] <= 1 + rows.size() / 20;
    if (only_row) continue;
    std::ranges::stable_sort(stratum, std::greater(),
                             [&](auto cluster) { return clusters.sizes[cluster]; });
    for (auto& load : loads) load.first = 0;
    for (const std::uint32_t cluster : stratum) {
      const auto lightest = std::ranges::min_element(loads);
      lightest->first += clusters.sizes[cluster];
      lightest->second += clusters.sizes[cluster];
      fold_of[cluster] = lightest - loads.begin();
    }
  }
  std::vector<Split> splits;
  splits.reserve(count);
  for (std::size_t fold = 0; fold < count; ++fold) {
    splits.push_back(split_by(rows, clusters, [&](std::uint32_t cluster, std::uint32_t /*row*/) {
      return fold_of[cluster] == fold ? Side::validation : Side::training;
    }));
  }
  std::erase_if(splits, lacks_a_side);
  return splits;
}

std::vector<Split> forward_folds(const Examples& examples, Rows rows, const Clusters& clusters,
                                 double fraction, std::size_t count) {
  const std::vector<double>& times = examples.times;
  std::vector<double> sorted;
  for (const std::uint32_t row : rows) sorted.push_back(times[row]);
  std::ranges::sort(sorted);
  const auto second = std::ranges::upper_bound(sorted, sorted[0]);
  if (second == sorted.end())
    fail("{}: no row is later than another, so `time` cannot split them", examples.source());
  const auto start_of = [&](std::size_t period) -> double {
    if (period == count) return INFINITY;
    const double earlier = 1 - fraction * ratio(count - period, count);
    const auto rank =
        static_cast<std::size_t>(std::lround(earlier * static_cast<double>(rows.size())));
    return std::max(sorted[std::min(rank, rows.size() - 1)], *second);
  };
  std::vector<Split> splits;
  for (std::size_t period = 0; period < count; ++period) {
    const double start = start_of(period);
    const double end = start_of(period + 1);
    const auto by_time = [&](std::uint32_t row) {
      return times[row] < start ? Side::training
             : times[row] < end ? Side::validation
                                : Side::neither;
    };
    std::vector<std::array<bool, 3>> is_on(clusters.sizes.size());  // [cluster][Side]
    for (const std::uint32_t row : rows)
      is_on[clusters.of_row[row]].at(static_cast<std::size_t>(by_time(row))) = true;
    splits.push_back(split_by(rows, clusters, [&](std::uint32_t cluster, std::uint32_t row) {
      const Side chosen = (cluster + period) % 3 == 0 ? Side::validation : Side::training;
      const bool spans = is_on[cluster][0] && is_on[cluster][1];
      return spans && by_time(row) != chosen ? Side::neither : by_time(row);
    }));
  }
  std::erase_if(splits, lacks_a_side);
  if (splits.empty())
    fail("{} has too few groups to be split by `time` as well", examples.source());
  return splits;
}

Split one_split(const Examples& examples, Rows rows, const Clusters& clusters, double fraction,
                std::uint64_t seed) {
  if (examples.times.empty()) return stratified_split(examples, rows, clusters, fraction, seed);
  return forward_folds(examples, rows, clusters, fraction, 1)[0];
}

}  // namespace polytome
