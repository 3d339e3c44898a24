#include <algorithm>

#include "reference.hpp"
#include "support.hpp"

namespace polytome::test {
namespace {

ON_EVERY_TARGET(Embedded);
ON_EVERY_DEVICE(Gains);

/// A network on 5 inputs and 19 ramps, wide enough for two bands of tiles.
Network embedded_network(unsigned seed) {
  Network network =
      random_network({{24, 101, Activation::selu}, {101, 3}}, Initializer::glorot, seed);
  network.embedding = {true, {}, normal_values(19, seed), normal_values(19, seed + 1, 2)};
  for (std::uint32_t k = 0; k < 19; ++k) network.embedding.sources.push_back(k % 5);
  return network;
}

std::vector<Exact> exact_embedded_logits(const Network& network, const std::vector<Exact>& gains,
                                         const float* row) {
  std::vector<float> inputs;
  inputs.reserve(24);
  for (std::size_t j = 0; j < 5; ++j) inputs.push_back(row[j] / std::hypot(1.0F, row[j] / 3));
  const auto& [squash, sources, centers, slopes] = network.embedding;
  for (std::size_t k = 0; k < sources.size(); ++k)
    inputs.push_back(std::clamp((row[sources[k]] - centers[k]) * slopes[k], -1.0F, 1.0F));
  std::vector<Exact> parameters(network.parameters.begin(), network.parameters.end());
  for (std::size_t i = 0; i < gains.size() * 101; ++i) parameters[i] *= gains[i / 101];
  return exact_logits(network.layers, parameters, inputs.data());
}

TEST_P(Gains, GainsAndWeightsDescendTheSlopeOfTheSmoothedLoss) {
  const Blobs blobs(37, 5, 3);
  Network network = embedded_network(1);
  const Scaling scaling;
  const Dataset data{.features = blobs.arrays().features,
                     .scaling = &scaling,
                     .labels = blobs.y,
                     .smoothing = 0.3F};
  ThreadPool pool(2);
  const auto backend = make_backend(device_options(), network.layers, Head::softmax, 37, pool,
                                    InputForm::dense, network.embedding);
  backend->write(Backend::Vector::parameters, network.parameters);
  std::ranges::fill(backend->gains(), 0.5F);
  const auto rows = first_rows(37);
  const std::array layer_rates{0.5F, 0.0F};
  const Step step{
      .batch = rows, .rule = {.rate = 0.01F}, .layer_rates = layer_rates, .gain_rate = 2};
  backend->step(data, step);

  std::vector<Exact> gains(24, 0.5L);
  const auto loss = [&] {
    Exact sum = 0;
    for (std::size_t r = 0; r < 37; ++r) {
      const auto z = exact_embedded_logits(network, gains, &blobs.x[5 * r]);
      const Exact total = std::log(std::exp(z[0]) + std::exp(z[1]) + std::exp(z[2]));
      sum += total - 0.7L * z[blobs.y[r]] - 0.1L * (z[0] + z[1] + z[2]);
    }
    return sum;
  };
  const Exact here = loss();
  std::vector<float> after(network.parameters.size());
  backend->read(Backend::Vector::parameters, after);
  for (std::size_t j = 0; j < 24; ++j) {
    gains[j] *= 1 + 1e-8L;
    EXPECT_NEAR(backend->gains()[j],
                0.5 * (1 - 0.02 * static_cast<double>((loss() - here) / 1e-8L)), 1e-5)
        << j;
    gains[j] = 0.5L;
    const float weight = network.parameters[j * 102];
    const Exact change = (network.parameters[j * 102] += 1e-6F) - weight;
    EXPECT_NEAR(after[j * 102], weight - 0.005 * static_cast<double>((loss() - here) / change),
                1e-5)
        << j;
    network.parameters[j * 102] = weight;
  }
  EXPECT_EQ(after.back(), network.parameters.back());
}

TEST_P(Embedded, ABlendMatchesLongDoubleRowByRowAndAfterSaving) {
  ModelParts parts{.classes = {"a", "b", "c"},
                   .schema = {.shape = {5}},
                   .encoder = Encoder::identity(5),
                   .members = {{embedded_network(1)}, {embedded_network(2)}},
                   .shares = {0.25F, 0.75F},
                   .calibration = {2, {0.5F, 0, -1}},
                   .decision = {.offsets = {0, 0, 1}}};
  const InputScaling scaling{{1, 0, -2, 0.5F, 0}, {0.5F, 2, 1, 0, 3}};
  parts.members[1].network().scaling = scaling;
  const Model model = Model::from_bytes(Model(parts).to_bytes());
  std::vector<float> x = normal_values(std::size_t{5} * 70, 4, 3);
  x[0] = 1e30F;
  std::vector<float> logits(std::size_t{3} * 70);
  model.logits(x, logits);
  for (std::size_t r = 0; r < 70; ++r) {
    const auto first = exact_embedded_logits(parts.members[0].network(), {}, &x[5 * r]);
    std::array<float, 5> scaled{};
    for (std::size_t j = 0; j < 5; ++j)
      scaled.at(j) = (x[5 * r + j] - scaling.offsets[j]) * scaling.factors[j];
    const auto second = exact_embedded_logits(parts.members[1].network(), {}, scaled.data());
    std::array<float, 3> alone{};
    std::array<std::int32_t, 1> decision{};
    const auto run = [&] {
      model.run(Matrix{&x[5 * r], 1, 5}, {.logits = alone, .decisions = decision});
    };
    run();
    EXPECT_EQ(allocations_in(run), 0);
    for (std::size_t j = 0; j < 3; ++j) {
      ASSERT_NEAR(
          alone.at(j),
          static_cast<double>(first[j] / 2 + 1.5L * second[j]) + parts.calibration.biases[j], 2e-5);
      ASSERT_EQ(alone.at(j), logits[3 * r + j]);
    }
    ++alone[2];
    EXPECT_EQ(decision[0], std::ranges::max_element(alone) - alone.begin());
  }
}

}  // namespace
}  // namespace polytome::test
