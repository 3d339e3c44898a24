#include "export/graph.hpp"

#include <algorithm>
#include <climits>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "polytome/system.hpp"

namespace polytome {
namespace {

constexpr std::string_view own_prefix = "polytome/";
constexpr std::int64_t least_operator_set = 13;

void describe(const std::string& name, OnnxGraph::Type type, const Ints& shape,
              onnx::ValueInfoProto& info) {
  info.set_name(name);
  auto& tensor = *info.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(type);
  tensor.mutable_shape()->add_dim()->set_dim_param("rows");
  for (const std::int64_t extent : shape) {
    auto* axis = tensor.mutable_shape()->add_dim();
    if (extent >= 0) axis->set_dim_value(extent);
  }
}

/// Prefixes a backbone's tensor names, so that none collides with one of ours.
void prefix_names(onnx::GraphProto& graph) {
  const auto prefix = [](std::string* name) {
    if (!name->empty()) name->insert(0, "backbone/");
  };
  for (auto* infos : {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()}) {
    for (auto& info : *infos) prefix(info.mutable_name());
  }
  for (auto& tensor : *graph.mutable_initializer()) prefix(tensor.mutable_name());
  for (auto& node : *graph.mutable_node()) {
    for (std::string& name : *node.mutable_input()) prefix(&name);
    for (std::string& name : *node.mutable_output()) prefix(&name);
    for (auto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) prefix_names(*attribute.mutable_g());
    }
  }
}

}  // namespace

OnnxGraph::OnnxGraph() : graph_(*model_.mutable_graph()) {
  model_.set_ir_version(8);
  model_.set_producer_name("polytome");
  model_.set_producer_version(std::string(version()));
  model_.add_opset_import()->set_version(least_operator_set);
  graph_.set_name("classifier");
}

Value OnnxGraph::fresh_name(std::string_view stem) {
  return fmt::format("{}{}_{}", own_prefix, stem, ++names_);
}

Value OnnxGraph::input(const std::string& name, Type type, const Ints& shape) {
  if (name == "label" || name == "probabilities" || name.starts_with(own_prefix)) {
    fail(
        "ONNX cannot have a column named {}, which the graph itself uses; rename it and train "
        "again",
        quote(name));
  }
  describe(name, type, shape, *graph_.add_input());
  return name;
}

void OnnxGraph::output(const std::string& name, const Value& value, Type type, const Ints& shape) {
  node("Identity", {value});
  graph_.mutable_node()->rbegin()->set_output(0, name);
  describe(name, type, shape, *graph_.add_output());
}

Value OnnxGraph::node(const std::string& operation, const std::vector<Value>& inputs,
                      const Attributes& attributes) {
  onnx::NodeProto& node = *graph_.add_node();
  node.set_op_type(operation);
  if (operation == "LabelEncoder") node.set_domain("ai.onnx.ml");
  for (const Value& input : inputs) node.add_input(input);
  node.add_output(fresh_name(operation));
  for (const auto& [name, value] : attributes) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    if (const auto* number = std::get_if<std::int64_t>(&value)) {
      attribute.set_type(onnx::AttributeProto::INT);
      attribute.set_i(*number);
    } else if (const auto* numbers = std::get_if<Ints>(&value)) {
      attribute.set_type(onnx::AttributeProto::INTS);
      attribute.mutable_ints()->Add(numbers->begin(), numbers->end());
    } else {
      attribute.set_type(onnx::AttributeProto::STRINGS);
      for (const std::string& text : std::get<Texts>(value)) attribute.add_strings(text);
    }
  }
  return node.output(0);
}

Value OnnxGraph::concatenate(const std::vector<Value>& parts, std::int64_t axis) {
  return parts.size() == 1 ? parts[0] : node("Concat", parts, {{"axis", axis}});
}

template <class T>
Value OnnxGraph::constant(std::span<const T> values, const Ints& shape) {
  onnx::TensorProto& tensor = *graph_.add_initializer();
  tensor.set_name(fresh_name("constant"));
  tensor.mutable_dims()->Add(shape.begin(), shape.end());
  if constexpr (std::is_same_v<T, std::string>) {
    tensor.set_data_type(onnx::TensorProto::STRING);
    for (const std::string& text : values) tensor.add_string_data(text);
  } else {
    tensor.set_data_type(std::is_same_v<T, float>    ? onnx::TensorProto::FLOAT
                         : std::is_same_v<T, double> ? onnx::TensorProto::DOUBLE
                                                     : onnx::TensorProto::INT64);
    tensor.set_raw_data(values.data(), values.size_bytes());
  }
  return tensor.name();
}

template Value OnnxGraph::constant(std::span<const float>, const Ints&);
template Value OnnxGraph::constant(std::span<const double>, const Ints&);
template Value OnnxGraph::constant(std::span<const std::int64_t>, const Ints&);
template Value OnnxGraph::constant(std::span<const std::string>, const Ints&);

Value OnnxGraph::include(onnx::ModelProto other, const Value& value) {
  for (const auto& set : other.opset_import()) {
    if ((set.domain().empty() || set.domain() == "ai.onnx") && set.version() < least_operator_set)
      fail("the backbone has operator set {}, but exporting needs {} or later", set.version(),
           least_operator_set);
  }
  model_.set_ir_version(std::max(model_.ir_version(), other.ir_version()));
  model_.mutable_opset_import()->Swap(other.mutable_opset_import());
  model_.mutable_functions()->Swap(other.mutable_functions());
  onnx::GraphProto& graph = *other.mutable_graph();
  prefix_names(graph);
  if (const auto& rows = graph.input(0).type().tensor_type().shape().dim(0); rows.has_dim_value())
    *graph_.mutable_input(0)->mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(
        0) = rows;
  node("Identity", {value});
  graph_.mutable_node()->rbegin()->set_output(0, graph.input(0).name());
  graph_.mutable_node()->MergeFrom(graph.node());
  graph_.mutable_initializer()->MergeFrom(graph.initializer());
  return graph.output(0).name();
}

void OnnxGraph::annotate(const std::string& key, const std::string& value) {
  auto& entry = *model_.add_metadata_props();
  entry.set_key(key);
  entry.set_value(value);
}

std::string OnnxGraph::finish() {
  if (std::ranges::contains(graph_.node(), "LabelEncoder", &onnx::NodeProto::op_type)) {
    auto& set = *model_.add_opset_import();
    set.set_domain("ai.onnx.ml");
    set.set_version(2);
  }
  if (model_.ByteSizeLong() > INT_MAX)
    fail("the model is larger than the 2 GB that an ONNX file can hold");
  return model_.SerializeAsString();
}

}  // namespace polytome
