#include "model/network_kind.hpp"

#include <cmath>

#include "base/limits.hpp"
#include "model/checks.hpp"

namespace polytome {
namespace {

std::string layer_tensor(const std::string& prefix, std::size_t layer, std::string_view part) {
  return fmt::format("{}layers.{}.{}", prefix, layer, part);
}

/// Calls visit(name, vector) for each tensor that has one axis and may be absent.
template <class AnyMember, class Visit>
void for_each_network_vector(AnyMember& member, const Visit& visit) {
  auto& network = member.network();
  visit("scaling.offsets", network.scaling.offsets);
  visit("scaling.factors", network.scaling.factors);
  visit("ramps.sources", network.embedding.sources);
  visit("ramps.centers", network.embedding.centers);
  visit("ramps.slopes", network.embedding.slopes);
  visit("optimizer.first_moments", member.optimizer.first_moments);
  visit("optimizer.second_moments", member.optimizer.second_moments);
}

void check_embedding(const Network& network, const ModelParts& model, std::size_t inputs) {
  const auto& [squash, sources, centers, slopes] = network.embedding;
  const auto& [offsets, factors] = network.scaling;
  require(network.embedding.empty() || !(model.encoder.sparse || model.shares.empty()),
          "only a blend of networks on dense inputs has embeddings");
  require(centers.size() == sources.size() && slopes.size() == sources.size() &&
              all_finite(centers) && all_finite(slopes) &&
              (sources.empty() || std::ranges::max(sources) < inputs),
          "a network's embedding does not fit the features");
  require(offsets.size() == factors.size() && all_finite(offsets) && all_finite(factors) &&
              (factors.empty() || (factors.size() == inputs && !network.embedding.empty())),
          "a network's scaling does not fit the features");
}

class NetworkKind final : public MemberKind {
 public:
  [[nodiscard]] std::string_view name() const override { return "network"; }

  [[nodiscard]] std::size_t outputs(const Member& member) const override {
    return member.network().layers.back().units;
  }

  [[nodiscard]] std::size_t parameter_count(const Member& member) const override {
    return member.network().parameters.size();
  }

  [[nodiscard]] std::string describe(const Member& member, Task task) const override {
    const std::vector<Layer>& layers = member.network().layers;
    if (layers.size() == 1)
      return task == Task::multiclass ? "softmax regression" : "logistic regression";
    const std::size_t segments = member.network().embedding.sources.size();
    std::string shape = std::to_string(layers[0].inputs - segments);
    std::vector<std::string_view> activations;
    for (const Layer& layer : layers) {
      shape += fmt::format("-{}", layer.units);
      const std::string_view activation = spell(layer.activation);
      if (&layer != &layers.back() && !std::ranges::contains(activations, activation))
        activations.push_back(activation);
    }
    return fmt::format("a {} network {}{}", fmt::join(activations, "/"), shape,
                       segments > 0 ? ", with embedded numbers" : "");
  }

  [[nodiscard]] std::optional<std::string_view> noun(const Member& member) const override {
    return member.network().layers.size() > 1 ? std::optional(name()) : std::nullopt;
  }

  void check(const Member& member, const ModelParts& model, std::size_t inputs) const override {
    const Network& network = member.network();
    const std::size_t parameters = check_layers(network.layers, model.members.size());
    require(network.layers.front().inputs == inputs + network.embedding.sources.size(),
            "a network does not fit the features");
    check_embedding(network, model, inputs);
    require(network.parameters.size() == parameters, "the parameters do not fit the layers");
    require(all_finite(network.parameters), "the weights are not all finite");
    const std::size_t moments = member.optimizer.first_moments.size();
    require((moments == 0 || moments == parameters) &&
                member.optimizer.second_moments.size() == moments,
            "the optimizer's state is from a network of another size; use a new optimizer");
  }

  [[nodiscard]] std::unique_ptr<MemberScorer> scorer(const Member& member,
                                                     bool is_sparse) const override {
    return make_network_scorer(member.network(), is_sparse);
  }

  [[nodiscard]] Json settings(const Member& member) const override {
    Json json;
    for (const Layer& layer : member.network().layers) {
      json["layers"].push_back({{"inputs", layer.inputs},
                                {"units", layer.units},
                                {"activation", spell(layer.activation)},
                                {"dropout", layer.dropout},
                                {"l2", layer.l2}});
    }
    if (member.network().embedding.squash) json["squash"] = true;
    if (const OptimizerState& optimizer = member.optimizer; !optimizer.first_moments.empty())
      json["optimizer"] = {{"steps", optimizer.steps}, {"epochs", optimizer.epochs}};
    return json;
  }

  void write(const Member& member, const std::string& prefix, TensorFile& file) const override {
    const Network& network = member.network();
    for (std::size_t l = 0; l < network.layers.size(); ++l) {
      const Layer& layer = network.layers[l];
      file.tensors[layer_tensor(prefix, l, "weights")] =
          Tensor::of(network.weights(l), {layer.inputs, layer.units});
      file.tensors[layer_tensor(prefix, l, "biases")] =
          Tensor::of(network.biases(l), {layer.units});
    }
    for_each_network_vector(member, [&](const char* name, const auto& values) {
      file.write_vector(prefix + name, values);
    });
  }

  [[nodiscard]] Member read(const nlohmann::json& settings, const std::string& prefix,
                            const TensorFile& file) const override {
    Network network{.embedding = {.squash = settings.value("squash", false)}};
    for (const auto& layer : settings.at("layers")) {
      network.layers.push_back({.inputs = count_from(layer.at("inputs")),
                                .units = count_from(layer.at("units")),
                                .activation = word_from<Activation>(layer.at("activation")),
                                .dropout = layer.at("dropout"),
                                .l2 = layer.at("l2")});
    }
    check_layers(network.layers);
    for (std::size_t l = 0; l < network.layers.size(); ++l) {
      const Layer& layer = network.layers[l];
      file.append_to(network.parameters, layer_tensor(prefix, l, "weights"),
                     {layer.inputs, layer.units});
      file.append_to(network.parameters, layer_tensor(prefix, l, "biases"), {layer.units});
    }
    Member member{std::move(network)};
    for_each_network_vector(
        member, [&](const char* name, auto& values) { file.read_vector(prefix + name, values); });
    if (settings.contains("optimizer")) {
      member.optimizer.steps = count_from(settings.at("optimizer").at("steps"));
      member.optimizer.epochs = count_from(settings.at("optimizer").at("epochs"));
    }
    return member;
  }
};

}  // namespace

const MemberKind& network_kind() {
  static const NetworkKind kind;
  return kind;
}

std::size_t check_layers(std::span<const Layer> layers, std::size_t copies) {
  if (layers.empty() || layers.size() > limits::layers) {
    fail<UsageError>("a network has from 1 to {} layers, not {}", with_commas(limits::layers),
                     with_commas(layers.size()));
  }
  std::size_t parameters = 0;
  std::size_t inputs = layers.front().inputs;
  for (const Layer& layer : layers) {
    if (std::min(layer.inputs, layer.units) == 0 || layer.units > limits::units ||
        layer.inputs > limits::feature_index + 1) {
      fail<UsageError>("a layer has some inputs and from 1 to {} units, not {} and {}",
                       with_commas(limits::units), layer.inputs, layer.units);
    }
    if (layer.inputs != inputs) {
      fail<UsageError>("a layer of {} inputs cannot follow {} units", layer.inputs, inputs);
    }
    if (!(layer.dropout >= 0 && static_cast<float>(layer.dropout) < 1 && layer.l2 >= 0 &&
          std::isfinite(layer.l2))) {
      fail<UsageError>("a layer's dropout is from 0 to below 1, and its l2 is 0 or more");
    }
    parameters += (layer.inputs + 1) * layer.units;
    inputs = layer.units;
  }
  if (layers.back().activation != Activation::linear) {
    fail<UsageError>("the last layer gives logits, so it must be linear");
  }
  if (parameters > limits::parameters / copies) {
    fail<UsageError>("the model would have {} parameters, and the limit is {}; use smaller layers",
                     with_commas(parameters * copies), with_commas(limits::parameters));
  }
  return parameters;
}

}  // namespace polytome
