#include "backend/cpu/gains.hpp"

#include <algorithm>

namespace polytome::cpu {

Gains::Gains(const Kernels& kernels, Embedding embedding, const Layer& first)
    : kernels_(kernels),
      embedding_(std::move(embedding)),
      values_(first.inputs, 1),
      bands_(divide_up(first.units, most_tile_units)),
      gradients_(bands_, first.inputs, kernels.lanes),
      state_(3, first.inputs, kernels.lanes) {}

void Gains::observe(const Tile& tile, ConstBlock weights, ConstBlock gradient) {
  kernels_.column_products(
      weights, gradient, tile.units.count, tile.inputs.count,
      gradients_.block()[tile.units.first / most_tile_units] + tile.inputs.first);
}

void Gains::update(UpdateRule rule, float rate) {
  const Block gradient = gradients_.block();
  for (std::size_t band = 1; band < bands_; ++band) {
    kernels_.add(gradient, gradient.at(band, 0), gradient, 1, values_.size());
  }
  const Block state = state_.block();
  rule.rate *= rate;
  std::fill_n(state[0], values_.size(), 0.0F);  // An update from zero leaves the step itself.
  kernels_.update(rule, {state, state[1], state[2], gradient, 1, values_.size()});
  for (std::size_t j = 0; j < values_.size(); ++j) {
    values_[j] = std::clamp(values_[j] * (1 + state[0][j]), least_gain, most_gain);
  }
}

void Gains::archive_state(Archive& archive) {
  const Block state = state_.block();
  std::vector<float> moments(2 * values_.size());  // A gain's two moments are adjacent.
  for (std::size_t i = 0; i < moments.size(); ++i) moments[i] = state[1 + i % 2][i / 2];
  archive("gains", values_);
  archive("gain_moments", moments);
  for (std::size_t i = 0; i < moments.size(); ++i) state[1 + i % 2][i / 2] = moments[i];
}

}  // namespace polytome::cpu
