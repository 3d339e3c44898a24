#pragma once

#include <vector>

#include "polytome/evaluate.hpp"

namespace polytome {

/// One class's probabilities, on its own rows and on the others.
class Ranking {
 public:
  void add(float probability, bool is_positive) {
    (is_positive ? positives_ : negatives_).push_back(probability);
  }
  /// Sets the average precision and the ROC AUC.
  void finish(ClassScores& scores);

 private:
  std::vector<float> positives_;
  std::vector<float> negatives_;
};

}  // namespace polytome
