// The textbook formulas in long double, sharing no code with the engine.
#pragma once

#include <cmath>
#include <vector>

#include "backend/backend.hpp"

namespace polytome::test {

using Exact = long double;

inline constexpr std::array activations{Activation::linear, Activation::relu, Activation::sigmoid,
                                        Activation::tanh, Activation::selu};

inline Exact exact_activation(Activation activation, Exact z) {
  switch (activation) {
    case Activation::relu: return z > 0 ? z : 0;
    case Activation::sigmoid: return 1 / (1 + std::exp(-z));
    case Activation::tanh: return std::tanh(z);
    case Activation::selu:
      return 1.0507009873554804934L * (z > 0 ? z : 1.6732632423543772848L * std::expm1(z));
    case Activation::linear: break;
  }
  return z;
}

template <class T>
std::vector<Exact> exact_logits(const std::vector<Layer>& layers, const std::vector<T>& parameters,
                                const float* row) {
  std::vector<Exact> values(row, row + layers[0].inputs);
  const T* weights = parameters.data();
  for (const Layer& layer : layers) {
    std::vector<Exact> next(layer.units);
    for (std::size_t u = 0; u < layer.units; ++u) {
      Exact z = weights[layer.inputs * layer.units + u];
      for (std::size_t k = 0; k < layer.inputs; ++k) z += values[k] * weights[k * layer.units + u];
      next[u] = exact_activation(layer.activation, z);
    }
    weights += (layer.inputs + 1) * layer.units;
    values = next;
  }
  return values;
}

/// The weighted sum of the rows' losses.
inline Exact exact_loss(const std::vector<Layer>& layers, const std::vector<Exact>& parameters,
                        Head head, const Dataset& data, Rows rows) {
  Exact sum = 0;
  for (const std::size_t row : rows) {
    const float* x = std::get<const float*>(data.features.values) + row * data.features.columns;
    const std::vector<Exact> z = exact_logits(layers, parameters, x);
    Exact total = 0;
    for (const Exact logit : z) total += std::exp(logit);
    for (std::size_t j = 0; j < z.size(); ++j) {
      const Exact y = data.target(row, j, z.size());
      if (head == Head::softmax) {
        sum -= data.weight(row) * y * (z[j] - std::log(total));
      } else if (!std::isnan(y)) {
        const Exact p = 1 / (1 + std::exp(-z[j]));
        const Exact boost = y == 1 && !data.positive_weights.empty() ? data.positive_weights[j] : 1;
        sum -= boost * data.weight(row) * (y * std::log(p) + (1 - y) * std::log(1 - p)) /
               static_cast<Exact>(z.size());
      }
    }
  }
  return sum;
}

}  // namespace polytome::test
