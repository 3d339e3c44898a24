#include "fit/members.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/random.hpp"
#include "model/widen.hpp"

namespace polytome {

std::uint64_t member_seed(const Options& options, std::size_t member) {
  return Random(static_cast<std::uint64_t>(*options.seed), Stream::member, member).next();
}

std::vector<Member> new_members(const Options& options, Task task, std::size_t features,
                                std::size_t outputs) {
  const bool per_label = options.per_label.value_or(false);
  if (per_label && task != Task::multilabel) {
    fail<UsageError>("`per_label` applies only to multi-label targets");
  }
  std::vector<Layer> layers;
  const auto add_layer = [&](std::size_t units, Activation activation) {
    layers.push_back({.inputs = layers.empty() ? features : layers.back().units,
                      .units = units,
                      .activation = activation,
                      .dropout = layers.empty() ? 0 : *options.dropout,
                      .l2 = options.l2.value_or(0)});
  };
  for (const std::int64_t units : options.hidden) add_layer(units, *options.activation);
  add_layer(per_label ? 1 : outputs, Activation::linear);

  std::vector<Member> members(per_label ? outputs : 1);
  const std::size_t parameters = check_layers(layers, members.size());
  for (std::size_t m = 0; m < members.size(); ++m) {
    // A linear model's loss is convex, so it needs no randomness to get going.
    members[m].network() = layers.size() == 1 ? Network{layers, std::vector<float>(parameters)}
                                              : random_network(layers, Initializer::by_activation,
                                                               member_seed(options, m));
  }
  return members;
}

void silence_idle_inputs(const Dataset& data, Rows rows, std::span<const double> mean_squares,
                         Network& network) {
  const Layer& layer = network.layers[0];
  std::vector<bool> used(layer.inputs);
  for (std::size_t i = 0; i < mean_squares.size(); ++i) used[i] = mean_squares[i] > 0;
  if (const SparseMatrix& sparse = data.sparse; is_given(sparse)) {
    for (const std::size_t row : rows) {
      for (std::int64_t e = sparse.starts[row]; e < sparse.starts[row + 1]; ++e)
        if (sparse.values[e] != 0) used[sparse.indices[e]] = true;
    }
  }
  for (std::size_t i = 0; i < layer.inputs; ++i) {
    if (!used[i]) std::fill_n(&network.parameters[i * layer.units], layer.units, 0.0F);
  }
}

void restore_every_feature(ModelParts& model) {
  const std::vector<std::uint32_t> kept = std::exchange(model.encoder.kept, {});
  if (kept.empty()) return;
  const std::size_t features = model.schema.feature_count();
  for (Member& member : model.members) {
    Network& network = member.network();
    network.parameters =
        with_every_feature<float>(network.parameters, network.layers, kept, features);
    network.layers[0].inputs = features;
  }
  if (model.encoder.scales.empty()) return;
  std::vector<float> scales(features, 1);
  for (std::size_t i = 0; i < kept.size(); ++i) scales[kept[i]] = model.encoder.scales[i];
  model.encoder.scales = std::move(scales);
}

void add_classes(const std::vector<std::string>& classes, ModelParts& model) {
  Network& network = model.members[0].network();
  Layer& last = network.layers.back();
  const std::size_t start = network.parameters.size() - (last.inputs + 1) * last.units;
  const std::vector<float> old(network.parameters.begin() + static_cast<std::ptrdiff_t>(start),
                               network.parameters.end());
  network.parameters.resize(start);
  for (std::size_t line = 0; line <= last.inputs; ++line) {
    std::vector<float> scores(&old[line * last.units], old.data() + (line + 1) * last.units);
    if (model.task == Task::binary) scores = {-scores[0] / 2, scores[0] / 2};
    const auto mean = static_cast<float>(
        ratio(std::accumulate(scores.begin(), scores.end(), 0.0), scores.size()));
    scores.resize(classes.size(), mean);
    network.parameters.append_range(scores);
  }
  last.units = classes.size();
  model.members[0].optimizer = {};
  model.task = Task::multiclass;
  model.classes = classes;
}

std::vector<float> class_rate_logits(const Dataset& data, Rows rows, Head head, std::size_t outputs,
                                     bool for_linear) {
  const double prior = for_linear ? 1e-3 : 1;  // Each class gets this many rows, so no rate is 0.
  std::vector<double> positive(outputs, prior);
  std::vector<double> negative(outputs, prior);
  for (const std::size_t row : rows) {
    const double weight = data.weight(row);
    if (head == Head::softmax && !data.labels.empty()) {
      positive[data.labels[row]] += weight;
      continue;
    }
    for (std::size_t j = 0; j < outputs; ++j) {
      const double target = data.target(row, j, outputs);
      if (std::isnan(target)) continue;
      positive[j] +=
          weight * target * (data.positive_weights.empty() ? 1 : data.positive_weights[j]);
      negative[j] += weight * (1 - target);
    }
  }
  std::vector<double> biases;
  biases.reserve(outputs);
  for (std::size_t j = 0; j < outputs; ++j) {
    biases.push_back(std::log(head == Head::softmax ? positive[j] : positive[j] / negative[j]));
  }
  const double mean = ratio(std::accumulate(biases.begin(), biases.end(), 0.0), outputs);
  std::vector<float> logits(outputs);
  std::ranges::transform(biases, logits.begin(), [&](double b) {
    return static_cast<float>(head == Head::softmax ? b - mean : b);
  });
  return logits;
}

void start_at_class_rates(const Dataset& data, Rows rows, Head head, Network& network) {
  const std::size_t outputs = network.layers.back().units;
  std::ranges::copy(class_rate_logits(data, rows, head, outputs, network.layers.size() == 1),
                    std::span(network.parameters).last(outputs).begin());
}

}  // namespace polytome
