#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "onnx.pb.h"

namespace polytome {

/// A value is the name of a tensor.
using Value = std::string;
using Ints = std::vector<std::int64_t>;

/// Builds an ONNX model, with operators that mean the same in every operator set from 13 on.
class OnnxGraph {
 public:
  using Type = onnx::TensorProto::DataType;
  using Texts = std::vector<std::string>;
  using Attributes = std::vector<std::pair<std::string, std::variant<std::int64_t, Ints, Texts>>>;

  OnnxGraph();

  /// Inputs and outputs have a first axis for the rows, and then `shape`. An extent of −1 may have
  /// any size.
  Value input(const std::string& name, Type type, const Ints& shape);
  void output(const std::string& name, const Value& value, Type type, const Ints& shape);

  Value node(const std::string& operation, const std::vector<Value>& inputs,
             const Attributes& attributes = {});
  Value cast(const Value& value, Type type) { return node("Cast", {value}, {{"to", type}}); }
  Value concatenate(const std::vector<Value>& parts, std::int64_t axis = 1);
  Value columns(const Value& matrix, const Ints& which) {
    return node("Gather", {matrix, constant(which)}, {{"axis", 1}});
  }
  Value clip(const Value& value, float low, float high) {
    return node("Clip", {value, scalar(low), scalar(high)});
  }

  /// T must be float, double, int64 or string.
  template <class T>
  Value constant(std::span<const T> values, const Ints& shape);
  template <class T>
  Value constant(const std::vector<T>& values) {
    return constant<T>(values, {std::ssize(values)});
  }
  template <class T>
  Value scalar(T value) {
    return constant<T>({&value, 1}, {});
  }

  /// Takes in a model of one input, feeds it `value`, and returns its first output.
  Value include(onnx::ModelProto other, const Value& value);
  void annotate(const std::string& key, const std::string& value);
  [[nodiscard]] std::string finish();

 private:
  Value fresh_name(std::string_view stem);

  onnx::ModelProto model_;
  onnx::GraphProto& graph_;
  std::size_t names_ = 0;
};

}  // namespace polytome
