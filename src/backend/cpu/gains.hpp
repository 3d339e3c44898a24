#pragma once

#include "backend/cpu/tiles.hpp"
#include "base/archive.hpp"

namespace polytome::cpu {

/// An embedding in training, with a learned gain g on each of its outputs. As the first layer
/// computes W · (g ⊙ x), ∂loss/∂ln g_j = Σ_u W[u][j] · ∂loss/∂W[u][j], which needs no backward
/// pass through that layer.
class Gains {
 public:
  Gains(const Kernels& kernels, Embedding embedding, const Layer& first);

  [[nodiscard]] const Embedding& embedding() const { return embedding_; }
  [[nodiscard]] std::span<float> values() { return values_; }
  [[nodiscard]] std::span<const float> values() const { return values_; }

  /// Takes a tile of the first layer, before its update. Calls may overlap.
  void observe(const Tile& tile, ConstBlock weights, ConstBlock gradient);
  /// After every tile. `rate` is a factor on the rule's.
  void update(UpdateRule rule, float rate);
  void archive_state(Archive& archive);

 private:
  const Kernels& kernels_;
  Embedding embedding_;
  std::vector<float> values_;
  std::size_t bands_;
  OwnedBlock gradients_;  // [band of units][input]
  OwnedBlock state_;      // the step, and the first and second moments
};

}  // namespace polytome::cpu
