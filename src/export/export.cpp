// Writes a model's members, and the stages after them, as ONNX.
#include "polytome/export.hpp"

#include "export/encoders.hpp"
#include "images/backbone.hpp"
#include "model/json.hpp"

namespace polytome {
namespace {

Value add_embedding(OnnxGraph& graph, const Network& network, Value inputs) {
  const Embedding& embedding = network.embedding;
  if (const InputScaling& scaling = network.scaling; !scaling.empty()) {
    inputs = graph.node("Mul", {graph.node("Sub", {inputs, graph.constant(scaling.offsets)}),
                                graph.constant(scaling.factors)});
  }
  std::vector parts{inputs};
  if (embedding.squash) {
    const Value held = graph.clip(inputs, -1e6, 1e6);
    const Value ninth =
        graph.node("Mul", {graph.node("Mul", {held, held}), graph.scalar(1.0F / 9)});
    parts[0] = graph.node(
        "Div", {held, graph.node("Sqrt", {graph.node("Add", {ninth, graph.scalar(1.0F)})})});
  }
  if (!embedding.sources.empty()) {
    const Value sources =
        graph.columns(inputs, {embedding.sources.begin(), embedding.sources.end()});
    const Value centered = graph.node("Sub", {sources, graph.constant(embedding.centers)});
    parts.push_back(
        graph.clip(graph.node("Mul", {centered, graph.constant(embedding.slopes)}), -1, 1));
  }
  return graph.concatenate(parts);
}

const char* operation_of(Activation activation) {
  switch (activation) {
    case Activation::relu: return "Relu";
    case Activation::sigmoid: return "Sigmoid";
    case Activation::tanh: return "Tanh";
    case Activation::selu: return "Selu";
    case Activation::linear: break;
  }
  return "Identity";
}

/// There is one overload for each kind of member.
Value add_member(OnnxGraph& graph, const Network& network, const Value& inputs) {
  Value values = add_embedding(graph, network, inputs);
  for (std::size_t l = 0; l < network.layers.size(); ++l) {
    const auto units = std::ssize(network.biases(l));
    const Value weights =
        graph.constant(network.weights(l), {std::ssize(network.weights(l)) / units, units});
    const Value sums =
        graph.node("Gemm", {values, weights, graph.constant(network.biases(l), {units})});
    values = graph.node(operation_of(network.layers[l].activation), {sums});
  }
  return values;
}

Value add_logits(OnnxGraph& graph, const ModelParts& model, const Value& inputs) {
  std::vector<Value> parts;
  parts.reserve(model.members.size());
  for (const Member& member : model.members)
    parts.push_back(
        std::visit([&](const auto& form) { return add_member(graph, form, inputs); }, member.form));
  if (model.shares.empty()) return graph.concatenate(parts);
  for (std::size_t m = 0; m < parts.size(); ++m)
    parts[m] = graph.node(
        "Mul",
        {parts[m], graph.scalar(static_cast<float>(model.shares[m] * model.calibration.scale))});
  if (!model.calibration.biases.empty()) parts.push_back(graph.constant(model.calibration.biases));
  return graph.node("Sum", parts);
}

/// Returns scores whose softmax is the probabilities: a binary model's first class gets 0.
Value per_class(OnnxGraph& graph, Task task, const Value& logits) {
  return task == Task::binary ? graph.node("Pad", {logits, graph.constant(Ints{0, 1, 0, 0})})
                              : logits;
}

void add_label(OnnxGraph& graph, const ModelParts& model, Value logits) {
  const auto classes = std::ssize(model.classes);
  const DecisionRule& rule = model.decision;
  if (!rule.offsets.empty()) logits = graph.node("Add", {logits, graph.constant(rule.offsets)});
  if (model.task == Task::multilabel) {
    const Value chosen = graph.node("Greater", {logits, graph.scalar(0.0F)});
    return graph.output("label", graph.cast(chosen, onnx::TensorProto::INT64),
                        onnx::TensorProto::INT64, {classes});
  }
  Value scores = per_class(graph, model.task, logits);
  if (!rule.costs.empty())
    scores = graph.node("MatMul", {graph.node("Softmax", {scores}),
                                   graph.constant<float>(rule.costs, {classes, classes})});
  const Value index = graph.node(rule.costs.empty() ? "ArgMax" : "ArgMin", {scores},
                                 {{"axis", 1}, {"keepdims", 0}});
  graph.output("label", graph.node("Gather", {graph.constant(model.classes), index}),
               onnx::TensorProto::STRING, {});
}

}  // namespace

std::string to_onnx(const Model& model, const std::optional<std::string>& backbone) {
  const ModelParts& parts = model.parts();
  check_backbone_is_given(parts.encoder.image.value_or(ImageEncoding()), backbone);
  OnnxGraph graph;
  const Value logits = add_logits(graph, parts, add_encoder(graph, parts, backbone));
  add_label(graph, parts, logits);
  const Value probabilities = graph.node(parts.task == Task::multilabel ? "Sigmoid" : "Softmax",
                                         {per_class(graph, parts.task, logits)});
  graph.output("probabilities", probabilities, onnx::TensorProto::FLOAT,
               {std::ssize(parts.classes)});
  graph.annotate("classes", Json(parts.classes).dump());
  graph.annotate("task", std::string(spell(parts.task)));
  return graph.finish();
}

}  // namespace polytome
