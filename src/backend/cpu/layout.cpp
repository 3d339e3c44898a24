#include "backend/cpu/layout.hpp"

#include <algorithm>

namespace polytome::cpu {

Layout::Layout(std::span<const Layer> layers, Order order, std::size_t lanes, std::size_t slices)
    : order_(order), breadth_(layers.front().inputs) {
  const bool by_unit = order == Order::by_unit;
  for (const Layer& layer : layers) {
    PackedLayer packed{layer, panels_.size()};
    const std::size_t count = layers_.empty() ? slices : 1;
    const auto boundary = [&](std::size_t s) {
      return s == count ? layer.inputs : layer.inputs * s / count / lanes * lanes;
    };
    for (std::size_t s = 0; s < count; ++s) {
      const Span inputs{boundary(s), boundary(s + 1) - boundary(s)};
      const std::size_t stride = padded_stride(by_unit ? inputs.count : layer.units, lanes);
      panels_.push_back({layers_.size(), layer.units, inputs, size_, stride});
      size_ += round_up((by_unit ? layer.units : inputs.count) * stride, line_floats);
    }
    packed.biases = size_;
    size_ += round_up(layer.units, line_floats);
    breadth_ += layer.units;
    layers_.push_back(packed);
  }
}

std::size_t block_rows(const Layout& layout) {
  constexpr std::size_t cached_floats = std::size_t{24} * 1024;
  constexpr std::size_t granule = 32;
  const std::size_t rows = std::max(cached_floats, layout.size() / 3) / layout.breadth();
  return std::clamp<std::size_t>(rows / granule, 1, 4) * granule;
}

bool worth_sharing(const Layout& layout, std::size_t rows) {
  constexpr std::size_t least_multiplications = 400'000;
  constexpr std::size_t per_activation = 16;  // what a value costs outside the products
  return rows * (layout.size() + per_activation * layout.breadth()) >= least_multiplications;
}

}  // namespace polytome::cpu
