#pragma once

#include "automatic/plan.hpp"

namespace polytome {

/// Holds an embedding, and the initial gains of its outputs.
struct FirstEmbedding {
  Embedding embedding;
  std::vector<float> gains;
  double energy = 0;  // This estimates the mean squared norm of the embedding's output.
};

/// Places the knots of piecewise-linear embeddings. It sorts a sample of each dense input once, and
/// each member then takes the values and labels of its own training rows from that order.
class KnotPlacer {
 public:
  KnotPlacer(const Prepared& prepared, const Plan& plan);

  [[nodiscard]] FirstEmbedding place(const Recipe& recipe, const Fold& fold,
                                     std::uint64_t seed) const;

 private:
  const Prepared& prepared_;
  const Plan& plan_;
  std::vector<std::uint32_t> sample_;  // These rows are in ascending order.
  /// Each input has sorted (value, index in the sample) pairs, or none if it has only two values.
  std::vector<std::vector<std::pair<float, std::uint32_t>>> sorted_;
};

}  // namespace polytome
