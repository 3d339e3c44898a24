#include "evaluate/ranking.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "base/random.hpp"

namespace polytome {
namespace {

TEST(Ranking, BinsGiveNearlyTheExactScores) {
  for (const double sharpness : {0.3, 3.0, 40.0}) {
    Ranking exact(1'000'000);
    Ranking binned(100);
    Random random(0, Stream::split);
    for (int row = 0; row < 50'000; ++row) {
      const double noise = 4 * random.uniform() - 3;
      const bool positive = random.uniform() < 1 / (1 + std::exp(-2 * noise));
      const auto probability = static_cast<float>(1 / (1 + std::exp(-sharpness * noise / 4)));
      exact.add(probability, positive);
      binned.add(probability, positive);
    }
    ClassScores right;
    ClassScores near;
    exact.finish(right);
    binned.finish(near);
    EXPECT_NEAR(*near.roc_auc, *right.roc_auc, 1e-4) << sharpness;
    EXPECT_NEAR(*near.average_precision, *right.average_precision, 1e-3) << sharpness;
    EXPECT_EQ(near.curve.back().recall, 1);
  }
}

}  // namespace
}  // namespace polytome
