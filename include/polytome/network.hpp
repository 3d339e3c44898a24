#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace polytome {

enum class Activation { linear, relu, sigmoid, tanh, selu };

/// outputs = activation(dropout(inputs) · W + b)
struct Layer {
  std::size_t inputs = 0;
  std::size_t units = 0;
  Activation activation = Activation::linear;
  double dropout = 0;  ///< Training zeroes this fraction of the layer's inputs.
  double l2 = 0;       ///< The loss gains l2 / 2 · ‖W‖².
};

/// Input j becomes (x − offsets[j]) · factors[j]. Both are empty where no input changes.
struct InputScaling {
  std::vector<float> offsets;
  std::vector<float> factors;

  [[nodiscard]] bool empty() const { return factors.empty(); }
};

/// Transforms a network's dense inputs before the first layer. Each input x comes first, as it is
/// or squashed to x / √(1 + (x/3)²). The segments of a piecewise-linear embedding follow: segment k
/// is (x − centers[k]) · slopes[k] of input sources[k], clipped to ±1.
struct Embedding {
  bool squash = false;
  std::vector<std::uint32_t> sources;
  std::vector<float> centers;
  std::vector<float> slopes;

  [[nodiscard]] bool empty() const { return !squash && sources.empty(); }
};

/// A network has dense layers; the last is linear and gives logits. Softmax regression has one.
struct Network {
  std::vector<Layer> layers;
  /// Each layer in turn has its W as [inputs][units], and then its b as [units].
  std::vector<float> parameters;
  Embedding embedding;
  /// A network that was trained on one fold scales the model's inputs as that fold's own encoder
  /// did, before its embedding. Without an embedding, this scaling is part of the first weights.
  InputScaling scaling;

  [[nodiscard]] std::span<const float> weights(std::size_t layer) const;
  [[nodiscard]] std::span<const float> biases(std::size_t layer) const;
};

enum class Initializer {
  glorot,        ///< The variance is 2 / (inputs + units), as in Keras.
  by_activation  ///< The variance is He's for ReLU, LeCun's for SELU, and otherwise Glorot's.
};

/// Returns a network with uniform random weights and zero biases.
Network random_network(std::vector<Layer> layers, Initializer initializer, std::uint64_t seed);

}  // namespace polytome
