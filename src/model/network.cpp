#include "polytome/network.hpp"

#include <cmath>

#include "base/random.hpp"
#include "model/network_kind.hpp"

namespace polytome {

const Network& Member::network() const {
  const auto* network = std::get_if<Network>(&form);
  if (network == nullptr) fail<UsageError>("the member is not a network, and so has no layers");
  return *network;
}

Network& Member::network() {
  return const_cast<Network&>(std::as_const(*this).network());  // NOLINT(*-const-cast)
}

std::span<const float> Network::weights(std::size_t layer) const {
  std::size_t offset = 0;
  for (std::size_t l = 0; l < layer; ++l) offset += (layers.at(l).inputs + 1) * layers[l].units;
  return std::span(parameters).subspan(offset, layers.at(layer).inputs * layers[layer].units);
}

std::span<const float> Network::biases(std::size_t layer) const {
  const std::span<const float> before = weights(layer);
  return {before.data() + before.size(), layers[layer].units};
}

Network random_network(std::vector<Layer> layers, Initializer initializer, std::uint64_t seed) {
  Network network;
  network.parameters.reserve(check_layers(layers));
  Random random(seed, Stream::weights);
  for (const Layer& layer : layers) {
    const auto inputs = static_cast<double>(layer.inputs);
    double variance = 2 / (inputs + static_cast<double>(layer.units));
    if (initializer == Initializer::by_activation) {
      if (layer.activation == Activation::relu) variance = 2 / inputs;
      if (layer.activation == Activation::selu) variance = 1 / inputs;
    }
    const double bound = std::sqrt(3 * variance);
    for (std::size_t i = 0; i < layer.inputs * layer.units; ++i) {
      network.parameters.push_back(static_cast<float>((2 * random.uniform() - 1) * bound));
    }
    network.parameters.resize(network.parameters.size() + layer.units);
  }
  network.layers = std::move(layers);
  return network;
}

}  // namespace polytome
