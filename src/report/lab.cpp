// Trains the lab's network. web/lab.js draws it.
#include <array>
#include <cmath>
#include <numbers>

#include "base/random.hpp"
#include "polytome/report.hpp"
#include "polytome/train.hpp"
#include "report/page.hpp"

namespace polytome {

std::string lab_page(std::uint64_t seed) {
  constexpr std::array<std::array<double, 2>, 4> centers{{{-5, 2}, {-2, -2}, {1, 2}, {5, -2}}};
  constexpr std::size_t rows = 100;
  Random random(0, Stream::blobs);
  std::vector<float> features;
  std::vector<std::int32_t> labels;
  Json points = Json::array();
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t label = row % centers.size();
    // The Box-Muller transform gives a pair of standard normal numbers.
    const double radius = std::sqrt(-2 * std::log1p(-random.uniform()));
    const double angle = 2 * std::numbers::pi * random.uniform();
    const auto x = static_cast<float>(centers.at(label)[0] + radius * std::cos(angle));
    const auto y = static_cast<float>(centers.at(label)[1] + radius * std::sin(angle));
    features.insert(features.end(), {x, y});
    labels.push_back(static_cast<std::int32_t>(label));
    points.push_back({x, y, label});
  }
  const Arrays data{.features = {features.data(), rows, 2}, .labels = labels};

  // Each epoch, from 0, has the parameters in Network's layout and their scores on all the rows.
  Json epochs = Json::array();
  const auto model_of = [](Network network) {
    return Model({.classes = {"0", "1", "2", "3"},
                  .schema = {.shape = {2}},
                  .encoder = Encoder::identity(2),
                  .members = {{std::move(network)}}});
  };
  const auto record = [&](const Network& network) {
    const Epoch scores = training_scores(model_of(network), data, 1);
    epochs.push_back(
        {{"parameters", network.parameters}, {"loss", scores.loss}, {"accuracy", scores.accuracy}});
  };
  const Network first =
      random_network({{2, 2, Activation::relu}, {2, centers.size()}}, Initializer::glorot, seed);
  record(first);
  const Options options{.model = ModelKind::mlp,
                        .epochs = 200,
                        .batch_size = 32,
                        .learning_rate = 0.01,
                        .schedule = Schedule::constant,
                        .patience = 0,
                        .seed = seed};
  train(data, options, {.start = model_of(first), .on_progress = [&](const Progress& progress) {
                          if (progress.epoch_ended) record((*progress.network)());
                          return true;
                        }});
  return assemble_page(Page::lab, {{"points", std::move(points)}, {"epochs", std::move(epochs)}});
}

}  // namespace polytome
