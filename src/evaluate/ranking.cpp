#include "evaluate/ranking.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/arithmetic.hpp"

namespace polytome {
namespace {

/// Returns a bin number, counted down from ½, from a float's exponent and top 8 mantissa bits.
constexpr std::uint32_t steps_below_half(float value) {
  constexpr int dropped_digits = 15;
  return (std::bit_cast<std::uint32_t>(0.5F) - std::bit_cast<std::uint32_t>(value)) >>
         dropped_digits;
}

constexpr float least_doubt = 0x1p-25F;
constexpr float least_chance = 0x1p-48F;
constexpr std::uint32_t middle_bin = steps_below_half(least_doubt);

}  // namespace

void Ranking::count(float probability, bool is_positive) {
  Tie& bin = bins_[probability > 0.5F
                       ? middle_bin - steps_below_half(std::max(1 - probability, least_doubt))
                       : middle_bin + 1 + steps_below_half(std::max(probability, least_chance))];
  ++(is_positive ? bin.positives : bin.negatives);
}

void Ranking::start_counting() {
  bins_.resize(middle_bin + 2 + steps_below_half(least_chance));
  for (const float probability : std::exchange(positives_, {})) count(probability, true);
  for (const float probability : std::exchange(negatives_, {})) count(probability, false);
}

// Only the positives are sorted. Tie 2k + 1 is the kth distinct one, and the even ties lie between.
std::vector<Ranking::Tie> Ranking::exact_ties() {
  std::ranges::sort(positives_, std::greater());
  std::vector<float> levels;
  std::vector<Tie> ties(1);
  for (const float probability : positives_) {
    if (levels.empty() || probability < levels.back()) {
      levels.push_back(probability);
      ties.resize(ties.size() + 2);
    }
    ++ties[ties.size() - 2].positives;
  }
  for (const float probability : negatives_) {
    if (levels.empty() || probability < levels.back()) {
      ++ties.back().negatives;
      continue;
    }
    const auto level = std::ranges::lower_bound(levels, probability, std::greater());
    ++ties[2 * (level - levels.begin()) + (*level == probability ? 1 : 0)].negatives;
  }
  return ties;
}

void Ranking::finish(ClassScores& scores) {
  constexpr std::size_t curve_steps = 50;
  const bool exact = bins_.empty();
  const std::vector<Tie> ties = exact ? exact_ties() : std::move(bins_);
  std::size_t positives = 0;
  for (const Tie& tie : ties) positives += tie.positives;

  double precisions = 0;  // This sums the precision at each positive's score.
  double inversions = 0;  // This counts pairs whose negative scores higher; a tie counts half.
  std::size_t hits = 0;
  std::size_t misses = 0;
  for (const Tie& tie : ties) {
    inversions += tie.positives * ratio(2 * misses + tie.negatives, 2);
    const std::size_t before = std::exchange(hits, hits + tie.positives);
    misses += tie.negatives;
    const double precision = ratio(hits, hits + misses);
    // A bin's rows are not truly tied, so on average they lie halfway through it.
    const double hits_halfway = ratio(before + hits + 1, 2);
    precisions +=
        tie.positives *
        (exact ? precision
               : ratio(hits_halfway, hits_halfway + ratio(2 * misses - tie.negatives, 2)));
    if (hits > before &&
        (before == 0 || hits * curve_steps / positives > before * curve_steps / positives))
      scores.curve.push_back({ratio(hits, positives), precision});
  }
  scores.average_precision = ratio(precisions, positives);
  if (positives > 0 && misses > 0) scores.roc_auc = 1 - ratio(ratio(inversions, positives), misses);
}

}  // namespace polytome
