#include "backend/cpu/layout.hpp"

#include <algorithm>

namespace polytome::cpu {

Layout::Layout(std::span<const Layer> layers, Order order, std::size_t lanes)
    : order_(order), breadth_(layers.front().inputs) {
  const bool by_unit = order == Order::by_unit;
  for (const Layer& layer : layers) {
    PackedLayer packed{layer};
    packed.stride = padded_stride(by_unit ? layer.inputs : layer.units, lanes);
    packed.weights = size_;
    size_ += round_up((by_unit ? layer.units : layer.inputs) * packed.stride, line_floats);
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
