#include <algorithm>
#include <map>
#include <numbers>
#include <numeric>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "data/labels.hpp"
#include "data/numbers.hpp"
#include "encode/category.hpp"
#include "encode/date.hpp"
#include "export/encoders.hpp"

namespace polytome {
namespace {

constexpr auto as_float = onnx::TensorProto::FLOAT;
constexpr auto as_double = onnx::TensorProto::DOUBLE;

/// `numbers` are doubles, with a column for each of `features`.
Value standardized(OnnxGraph& graph, const Encoder& encoder, Value numbers, const Ints& features) {
  const auto of_each = [&](const auto& values) {
    std::vector<double> chosen;
    for (const std::int64_t j : features) chosen.push_back(values[j]);
    return graph.constant(chosen);
  };
  if (!encoder.fills.empty())
    numbers =
        graph.node("Where", {graph.node("IsNaN", {numbers}), of_each(encoder.fills), numbers});
  const Value centered = graph.node("Sub", {numbers, of_each(encoder.centers)});
  return graph.cast(graph.node("Mul", {centered, of_each(encoder.scales)}), as_float);
}

/// ONNX compares strings exactly, so it is given the other usual spellings that the engine takes.
std::map<std::string, std::int64_t> spellings_of(const ColumnEncoding& column) {
  std::vector<std::string> candidates(missing_spellings.begin(), missing_spellings.end());
  for (const std::string& category : column.categories) {
    candidates.push_back(category);
    // A code such as 250.00 is kept by its value.
    const auto value = label_value(category);
    for (int decimals = 0; value && decimals <= 12; ++decimals)
      candidates.push_back(fmt::format("{:.{}f}", *value, decimals));
  }
  const CategoryIndex index(column.categories);
  std::map<std::string, std::int64_t> known;
  const auto consider = [&](const std::string& spelling) {
    if (const auto found = index.find(spelling)) known.emplace(spelling, *found);
  };
  for (const std::string& text : candidates) {
    consider(text);
    for (const std::size_t capitals : {std::size_t{0}, std::size_t{1}, text.size()})
      consider(with_capitals(text, capitals));
  }
  return known;
}

Value one_hot(OnnxGraph& graph, const ColumnEncoding& column, const Value& cells) {
  OnnxGraph::Texts keys;
  Ints codes;
  for (const auto& [spelling, code] : spellings_of(column)) {
    keys.push_back(spelling);
    codes.push_back(code);
  }
  const Value code =
      graph.node("LabelEncoder", {cells},
                 {{"keys_strings", keys}, {"values_int64s", codes}, {"default_int64", -1}});
  Ints all(column.categories.size());
  std::ranges::iota(all, 0);
  Value hot = graph.cast(graph.node("Equal", {code, graph.constant(all)}), as_float);
  if (column.weights.empty()) return hot;
  const Value unknown = graph.node("Equal", {code, graph.scalar<std::int64_t>(-1)});
  return graph.node("Where", {unknown, graph.constant(column.weights), hot});
}

Value date_inputs(OnnxGraph& graph, const Encoder& encoder, std::int64_t feature,
                  const Value& seconds) {
  const Value days = graph.node("Div", {seconds, graph.scalar(86'400.0)});
  const auto phase_in = [&](double period) {
    const Value rest = graph.node("Mod", {days, graph.scalar(period)}, {{"fmod", 1}});
    return graph.node("Mod",
                      {graph.node("Add", {rest, graph.scalar(period)}), graph.scalar(period)},
                      {{"fmod", 1}});
  };
  std::vector parts{standardized(graph, encoder, seconds, {feature})};
  for (const double period : date_periods) {
    const Value angle = graph.cast(
        graph.node("Mul", {phase_in(period), graph.scalar(2 * std::numbers::pi / period)}),
        as_float);
    parts.insert(parts.end(), {graph.node("Sin", {angle}), graph.node("Cos", {angle})});
  }
  const Value since_thursday = phase_in(7);
  const auto before = [&](double day) {
    return graph.node("Less", {since_thursday, graph.scalar(day)});
  };
  parts.push_back(graph.cast(graph.node("Xor", {before(4), before(2)}), as_float));
  return graph.node("Where",
                    {graph.node("IsNaN", {seconds}), graph.scalar(0.0F), graph.concatenate(parts)});
}

void refuse_inexpressible(const ModelParts& model) {
  std::vector<std::string> names;
  for (std::size_t j = 0; j < model.encoder.columns.size(); ++j) {
    const ColumnType type = model.encoder.columns[j].type;
    if (is_textual(type) && type != ColumnType::category && type != ColumnType::date)
      names.push_back(model.schema.feature_names.at(j));
  }
  if (names.empty()) return;
  fail(
      "ONNX cannot express the encoding of {}, such as hashed text; use 'polytome serve', or train "
      "with that left "
      "out or as a category",
      quote_some(names));
}

/// Returns whether rounding a feature to float32, as for a timestamp, would affect the first layer.
bool needs_doubles(const ModelParts& model) {
  const Encoder& encoder = model.encoder;
  for (const Member& member : model.members) {
    const auto* network = std::get_if<Network>(&member.form);
    if (network == nullptr) return true;
    const std::size_t units = network->layers[0].units;
    for (std::size_t i = 0; i < encoder.centers.size() * units; ++i) {
      const double rounding = 0x1p-24 * encoder.centers[i / units] * encoder.scales[i / units];
      if (std::abs(rounding * network->parameters[i]) > 2e-5) return true;
    }
  }
  return false;
}

/// Returns one input matrix, or nothing if the model takes its columns by name.
std::optional<Value> feature_matrix(OnnxGraph& graph, const ModelParts& model,
                                    const std::optional<std::string>& backbone) {
  const Encoder& encoder = model.encoder;
  if (encoder.image) return add_picture_features(graph, *encoder.image, backbone);
  if (model.schema.has_names() ||
      std::ranges::any_of(encoder.columns, is_textual, &ColumnEncoding::type))
    return std::nullopt;
  const Value input = graph.input("input", needs_doubles(model) ? as_double : as_float,
                                  {model.schema.shape.begin(), model.schema.shape.end()});
  return model.schema.shape.size() > 1 ? graph.node("Flatten", {input}) : input;
}

}  // namespace

Value add_encoder(OnnxGraph& graph, const ModelParts& model,
                  const std::optional<std::string>& backbone) {
  refuse_inexpressible(model);
  const Encoder& encoder = model.encoder;
  std::optional<Value> matrix = feature_matrix(graph, model, backbone);
  if (matrix && encoder.sparse && encoder.columns.empty()) {
    if (!encoder.kept.empty())
      matrix = graph.columns(*matrix, {encoder.kept.begin(), encoder.kept.end()});
    return encoder.scales.empty() ? *matrix
                                  : graph.node("Mul", {*matrix, graph.constant(encoder.scales)});
  }

  Ints number_features;
  std::vector<Value> numbers;
  std::vector<Value> parts;
  const ColumnEncoding plain;
  for (std::int64_t j = 0; std::cmp_less(j, model.schema.feature_count()); ++j) {
    const ColumnEncoding& column = encoder.columns.empty() ? plain : encoder.columns[j];
    const bool is_category = column.type == ColumnType::category;
    Value cells;
    if (!matrix)
      cells = graph.input(model.schema.feature_names[j],
                          is_category ? onnx::TensorProto::STRING : as_double, {1});
    if (is_category && !column.categories.empty()) parts.push_back(one_hot(graph, column, cells));
    if (column.type == ColumnType::date) parts.push_back(date_inputs(graph, encoder, j, cells));
    if (column.indicator)
      parts.push_back(graph.cast(
          graph.node("IsNaN", {matrix ? graph.columns(*matrix, {j}) : cells}), as_float));
    if (is_textual(column.type)) continue;
    number_features.push_back(j);
    numbers.push_back(cells);
  }
  if (!numbers.empty()) {
    const Value all = matrix ? graph.cast(*matrix, as_double) : graph.concatenate(numbers);
    parts.insert(parts.begin(), standardized(graph, encoder, all, number_features));
  }
  return graph.concatenate(parts);
}

}  // namespace polytome
