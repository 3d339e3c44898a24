#include <numeric>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "export/encoders.hpp"
#include "images/backbone.hpp"
#include "images/patches.hpp"

namespace polytome {
namespace {

template <class... Extents>
Ints shape_of(Extents... extents) {
  return {static_cast<std::int64_t>(extents)...};
}

/// Returns [position][cell]: each position's weight in its cell's mean, along one axis.
std::vector<float> cell_weights(std::size_t positions, std::size_t grid) {
  std::vector<float> weights(positions * grid);
  for (std::size_t cell = 0; cell < grid; ++cell) {
    const std::size_t first = positions * cell / grid;
    const std::size_t end = positions * (cell + 1) / grid;
    for (std::size_t i = first; i < end; ++i)
      weights[i * grid + cell] = static_cast<float>(ratio(1, end - first));
  }
  return weights;
}

/// `planes` is [rows][channel][y][x].
Value patch_features(OnnxGraph& graph, const ImageEncoding& encoding, const Value& planes) {
  const std::size_t side = encoding.patch;
  const std::size_t values = patch_values(encoding);
  const std::size_t filters = filter_count(encoding);
  const auto convolve = [&](const Value& input, const std::vector<float>& kernels) {
    return graph.node(
        "Conv",
        {input, graph.constant<float>(
                    kernels, shape_of(kernels.size() / values, encoding.channels, side, side))},
        {{"strides", shape_of(encoding.stride, encoding.stride)}});
  };
  const auto times = [&](const Value& value, float factor) {
    return graph.node("Mul", {value, graph.scalar(factor)});
  };

  const std::vector<float> ones(values, 1);
  const float per_value = 1 / static_cast<float>(values);
  const Value sum = convolve(planes, ones);
  const Value squares = convolve(graph.node("Mul", {planes, planes}), ones);
  const Value variance = times(
      graph.node("Sub", {squares, times(graph.node("Mul", {sum, sum}), per_value)}), per_value);
  const Value contrast =
      graph.node("Sqrt", {graph.node("Add", {variance, graph.scalar(least_patch_variance)})});

  std::vector<float> kernels(filters * values);
  for (std::size_t i = 0; i < kernels.size(); ++i)
    kernels[i] = encoding.filters[i % values * filters + i / values];
  const Value biases =
      graph.constant<float>(std::span(encoding.filters).last(filters), shape_of(filters, 1, 1));
  const Value response =
      graph.node("Add", {graph.node("Div", {convolve(planes, kernels), contrast}), biases});
  const auto excess = [&](const Value& value) {
    return graph.node("Relu", {graph.node("Sub", {value, graph.scalar(response_threshold)})});
  };
  std::vector<float> middles(encoding.channels * values);
  for (std::size_t c = 0; c < encoding.channels; ++c)
    middles[c * values + (c * side + side / 2) * side + side / 2] = 1.0F / 255;
  Value means = graph.concatenate(
      {excess(response), excess(graph.node("Neg", {response})), convolve(planes, middles)});

  // Pooling across and then down leaves [rows][cell y][cell x][feature].
  for (const auto& [extent, order] :
       {std::pair(encoding.width, Ints{0, 1, 3, 2}), {encoding.height, {0, 3, 2, 1}}}) {
    const std::size_t positions = (extent - side) / encoding.stride + 1;
    const Value weights = graph.constant<float>(cell_weights(positions, encoding.grid),
                                                shape_of(positions, encoding.grid));
    means = graph.node("Transpose", {graph.node("MatMul", {means, weights})}, {{"perm", order}});
  }
  const Value steps =
      graph.node("Add", {times(graph.node("Sqrt", {means}), steps_per_root), graph.scalar(0.5F)});
  return graph.node("Flatten", {graph.clip(graph.node("Floor", {steps}), 0, 255)});
}

Value backbone_features(OnnxGraph& graph, const ImageEncoding& encoding, const std::string& path,
                        const Value& planes) {
  onnx::ModelProto backbone;
  const BackboneFile file(path);
  file.require_hash(encoding.backbone);
  if (!backbone.ParseFromArray(file.bytes.data(), static_cast<int>(file.bytes.size())))
    fail("the backbone is not an ONNX file");
  const int axes = backbone.graph().output(0).type().tensor_type().shape().dim_size();
  if (axes < 2) fail("the backbone does not state the shape of its output, which exporting needs");

  const Ints per_channel = shape_of(encoding.channels, 1, 1);
  const Value centered = graph.node("Sub", {graph.node("Div", {planes, graph.scalar(255.0F)}),
                                            graph.constant<float>(encoding.means, per_channel)});
  Value features = graph.include(
      std::move(backbone),
      graph.node("Div", {centered, graph.constant<float>(encoding.deviations, per_channel)}));
  if (axes == 3) features = graph.node("Transpose", {features}, {{"perm", Ints{0, 2, 1}}});
  return axes == 2 ? features
                   : graph.node("Flatten", {graph.node("GlobalAveragePool", {features})});
}

/// Returns resize_picture's triangle filter as [to][from], for a side whose length is an input.
Value triangle_filter(OnnxGraph& graph, const Value& length, std::size_t to) {
  const Value from = graph.cast(length, onnx::TensorProto::FLOAT);
  const Value step = graph.node("Div", {from, graph.scalar(static_cast<float>(to))});
  std::vector<float> middles(to);
  std::iota(middles.begin(), middles.end(), 0.5F);  // NOLINT(modernize-use-ranges): floats
  const Value centers = graph.node("Mul", {graph.constant<float>(middles, shape_of(to, 1)), step});
  const Value places = graph.node("Range", {graph.scalar(0.5F), from, graph.scalar(1.0F)});
  const Value distances = graph.node("Abs", {graph.node("Sub", {places, centers})});
  const Value reach = graph.node("Max", {step, graph.scalar(1.0F)});
  const Value weights = graph.node("Relu", {graph.node("Sub", {reach, distances})});
  return graph.node("Div", {weights, graph.node("ReduceSum", {weights, graph.constant(Ints{1})})});
}

/// Returns the matrix [to][from] that turns grey or RGB into the model's channels. Any other number
/// of channels gets a matrix that does not fit, so that the runtime refuses it.
Value channel_mix(OnnxGraph& graph, const Value& given, std::size_t channels) {
  const std::vector<float> grey_then_rgb =
      channels == 1 ? std::vector{1.0F, 0.299F, 0.587F, 0.114F}
                    : std::vector<float>{1, 1, 0, 0, 1, 0, 1, 0, 1, 0, 0, 1};
  const Value start = graph.node("Gather", {graph.constant(Ints{4, 0, 4, 1}), given});
  return graph.node("Slice", {graph.constant<float>(grey_then_rgb, shape_of(channels, 4)), start,
                              graph.node("Add", {start, given}), graph.constant(Ints{1})});
}

/// Takes bytes as [rows][y][x][channel], of any size. Returns them as [rows][channel][y][x],
/// resized and rounded as the engine does.
Value resized_planes(OnnxGraph& graph, const ImageEncoding& encoding, const Value& bytes) {
  const Value shape = graph.node("Shape", {bytes});
  const auto length = [&](std::int64_t axis) {
    return graph.node("Gather", {shape, graph.scalar(axis)});
  };
  const auto times = [&](const Value& matrix, const Value& values, const Ints& order) {
    return graph.node("MatMul", {matrix, graph.node("Transpose", {values}, {{"perm", order}})});
  };
  const Value channels = graph.node("Gather", {shape, graph.constant(Ints{3})});
  Value values = graph.cast(bytes, onnx::TensorProto::FLOAT);
  values = times(triangle_filter(graph, length(1), encoding.height), values, {0, 3, 1, 2});
  values = times(triangle_filter(graph, length(2), encoding.width), values, {0, 1, 3, 2});
  values = times(channel_mix(graph, channels, encoding.channels), values, {0, 3, 1, 2});
  values = graph.node("Transpose", {values}, {{"perm", Ints{0, 2, 1, 3}}});
  return graph.node("Floor", {graph.node("Add", {values, graph.scalar(0.5F)})});
}

}  // namespace

Value add_picture_features(OnnxGraph& graph, const ImageEncoding& encoding,
                           const std::optional<std::string>& backbone) {
  const Value planes =
      resized_planes(graph, encoding, graph.input("input", onnx::TensorProto::UINT8, {-1, -1, -1}));
  if (encoding.features == ImageFeatures::pixels)
    return graph.node("Flatten", {graph.node("Transpose", {planes}, {{"perm", Ints{0, 2, 3, 1}}})});
  return backbone ? backbone_features(graph, encoding, *backbone, planes)
                  : patch_features(graph, encoding, planes);
}

}  // namespace polytome
