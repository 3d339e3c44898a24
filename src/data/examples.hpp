#pragma once

#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "data/dataset.hpp"
#include "polytome/model.hpp"

namespace polytome {

/// Labelled rows in memory, from a file or borrowed from arrays.
struct Examples {
  std::string source;
  Schema schema;
  Task task = Task::multiclass;
  /// Where these rows were matched to a model: its classes, then any that it lacks.
  std::vector<std::string> classes;

  Matrix features;
  /// If not empty, each column holds x − origin, which float32 can store where x would lose digits.
  std::vector<double> origin;
  Buffer<std::int32_t> labels;     // A class or no_label per row; empty where there are `targets`.
  std::span<const float> targets;  // [rows][outputs()]
  std::span<const float> weights;  // May be empty.

  // What the views above point into, for a file.
  Buffer<float> float_features;
  Buffer<std::uint8_t> byte_features;
  Buffer<float> owned_targets;
  Buffer<float> owned_weights;

  [[nodiscard]] std::size_t outputs() const { return task == Task::binary ? 1 : classes.size(); }
  /// The row's likeliest class. Not for multi-label.
  [[nodiscard]] std::int32_t class_of(std::size_t row) const;
  [[nodiscard]] bool is_labelled(std::size_t row) const;
};

/// Checks the arrays and, given a model, matches them to it.
Examples examples_of(const Arrays& arrays, const ModelParts* model);

}  // namespace polytome
