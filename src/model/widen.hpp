#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "model/network_kind.hpp"

namespace polytome {

/// Returns the parameters of a network that reads only the `kept` features of a sparse matrix, with
/// rows of zeros inserted for the other features.
template <class T>
std::vector<T> with_every_feature(std::span<const T> parameters, std::vector<Layer> layers,
                                  std::span<const std::uint32_t> kept, std::size_t features) {
  const std::size_t units = layers[0].units;
  layers[0].inputs = features;
  std::vector<T> wide(check_layers(layers));
  for (std::size_t i = 0; i < kept.size(); ++i) {
    std::copy_n(&parameters[i * units], units, &wide[kept[i] * units]);
  }
  std::ranges::copy(parameters.subspan(kept.size() * units), &wide[features * units]);
  return wide;
}

}  // namespace polytome
