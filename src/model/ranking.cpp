#include "model/ranking.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace polytome {

void Ranking::finish(ClassScores& scores) {
  std::ranges::sort(positives_, std::greater());
  std::ranges::sort(negatives_, std::greater());
  double precisions = 0;  // at each positive's score
  double inversions = 0;  // pairs in which the negative scores higher; a tie is half
  std::size_t above = 0;
  std::size_t reaching = 0;
  for (std::size_t hits = 0; hits < positives_.size();) {
    const std::size_t before = hits;
    const float threshold = positives_[hits];
    while (hits < positives_.size() && positives_[hits] >= threshold) ++hits;
    while (above < negatives_.size() && negatives_[above] > threshold) ++above;
    while (reaching < negatives_.size() && negatives_[reaching] >= threshold) ++reaching;
    precisions += static_cast<double>(hits - before) * ratio(hits, hits + reaching);
    inversions += static_cast<double>(hits - before) * ratio(above + reaching, 2);
  }
  scores.average_precision = ratio(precisions, positives_.size());
  if (positives_.empty() || negatives_.empty()) return;
  scores.roc_auc = 1 - ratio(ratio(inversions, positives_.size()), negatives_.size());
}

}  // namespace polytome
