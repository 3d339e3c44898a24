#include "backend/cpu/layout.hpp"

#include <algorithm>

namespace polytome::cpu {

Layout::Layout(std::span<const Layer> layers, Order order, std::size_t lanes, std::size_t slices,
               Input input)
    : sparse_(input >= Input::sparse_padded), breadth_(sparse_ ? 0 : layers.front().inputs) {
  std::size_t unmet = 0;
  if (sparse_) {
    constexpr std::size_t usual_entries = 100;
    const Layer& layer = layers.front();
    const bool tight = input == Input::sparse_tight && layer.units < 2 * lanes;
    const std::size_t stride = tight ? layer.units : round_up(layer.units, lanes);
    panels_.push_back({0, layer.units, {0, layer.inputs}, 0, stride, false});
    layers_.push_back({layer, 0, layer.inputs * stride});
    size_ = round_up((layer.inputs + 1) * stride, line_floats);
    breadth_ = layer.units;
    unmet = (layer.inputs - std::min(layer.inputs, usual_entries)) * stride;
  }
  for (const Layer& layer : layers.subspan(layers_.size())) {
    PackedLayer packed{layer, panels_.size()};
    const std::size_t count = layers_.empty() ? slices : 1;
    const bool dots = layers_.empty() && input == Input::dense &&
                      layer.inputs >= std::max<std::size_t>(8 * layer.units, 64);
    const bool wastes = 2 * layer.units * round_up(layer.inputs, lanes) >=
                        3 * layer.inputs * round_up(layer.units, lanes);
    const bool has_gains = layers_.empty() && input == Input::embedded;
    const bool by_unit = dots || (order == Order::compact && (!wastes || has_gains));
    const auto boundary = [&](std::size_t s) {
      return s == count ? layer.inputs : layer.inputs * s / count / lanes * lanes;
    };
    for (std::size_t s = 0; s < count; ++s) {
      const Span inputs{boundary(s), boundary(s + 1) - boundary(s)};
      const std::size_t stride = padded_stride(by_unit ? inputs.count : layer.units, lanes);
      panels_.push_back({layers_.size(), layer.units, inputs, size_, stride, by_unit, dots});
      size_ += round_up((by_unit ? layer.units : inputs.count) * stride, line_floats);
    }
    packed.biases = size_;
    size_ += round_up(layer.units, line_floats);
    breadth_ += layer.units;
    layers_.push_back(packed);
  }
  work_ = size_ - unmet;
}

std::size_t block_rows(const Layout& layout) {
  constexpr std::size_t cached_floats = std::size_t{24} * 1024;
  constexpr std::size_t granule = 32;
  const std::size_t rows = std::max(cached_floats, layout.work() / 3) / layout.breadth();
  return std::clamp(rows / granule * granule, granule, most_block_rows);
}

}  // namespace polytome::cpu
