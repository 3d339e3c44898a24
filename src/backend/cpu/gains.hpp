#pragma once

#include "backend/cpu/tiles.hpp"
#include "base/archive.hpp"

namespace polytome::cpu {

/// Learns a gain g for each output of an embedding. As the first layer computes W · (g ⊙ x),
/// ∂loss/∂ln g_j = Σ_u W[u][j] · ∂loss/∂W[u][j], which needs no backward pass through that layer.
class Gains {
 public:
  Gains(const Kernels& kernels, Embedding embedding, const Layer& first);

  [[nodiscard]] const Embedding& embedding() const { return embedding_; }
  [[nodiscard]] std::span<float> values() { return values_; }
  [[nodiscard]] std::span<const float> values() const { return values_; }

  /// Finds the gains' gradient in a first-layer tile, before its update. Calls may be concurrent.
  void observe(const Tile& tile, ConstBlock weights, ConstBlock gradient);
  /// Updates the gains once every tile has been observed. `rate` multiplies the rule's rate.
  void update(UpdateRule rule, float rate);
  void archive_state(Archive& archive);

 private:
  const Kernels& kernels_;
  Embedding embedding_;
  std::vector<float> values_;
  std::size_t bands_;
  OwnedBlock gradients_;  // [band of units][input]
  OwnedBlock state_;      // Its lines hold the step and the first and second moments.
};

}  // namespace polytome::cpu
