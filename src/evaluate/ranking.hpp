#pragma once

#include <cstdint>
#include <vector>

#include "polytome/evaluate.hpp"

namespace polytome {

/// Collects one class's probabilities on its positive and negative rows. Past `most_exact` rows it
/// keeps only counts, in bins that are 0.4% wide relative to the nearer of 0 and 1.
class Ranking {
 public:
  explicit Ranking(std::size_t most_exact) : most_exact_(most_exact) {}

  void add(float probability, bool is_positive) {
    if (!bins_.empty()) return count(probability, is_positive);
    (is_positive ? positives_ : negatives_).push_back(probability);
    if (positives_.size() + negatives_.size() > most_exact_) start_counting();
  }
  /// Sets the average precision, the ROC AUC and the curve.
  void finish(ClassScores& scores);

 private:
  /// Counts the rows that have the same rank.
  struct Tie {
    std::uint32_t positives = 0;
    std::uint32_t negatives = 0;
  };

  void count(float probability, bool is_positive);
  void start_counting();
  [[nodiscard]] std::vector<Tie> exact_ties();

  std::size_t most_exact_;
  std::vector<float> positives_;
  std::vector<float> negatives_;
  std::vector<Tie> bins_;  // The highest probabilities come first.
};

}  // namespace polytome
