#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "polytome/data.hpp"
#include "polytome/parts.hpp"

namespace polytome {

/// One layer of one of a model's networks, both counted from 0.
struct LayerIndex {
  std::size_t layer = 0;
  std::size_t member = 0;
};

/// Where predictions go, row by row.
struct Outputs {
  std::span<float> logits;             ///< [rows][Model::logit_count()]
  std::span<float> probabilities;      ///< [rows][classes]
  std::span<float> log_probabilities;  ///< The same; finite even where a probability rounds to 0.
  /// An index into the classes per row or, for multi-label, [rows][labels] of 0 and 1.
  std::span<std::int32_t> decisions;
  /// [rows][units] of the layer `activations_of`. A last layer's are its member's own logits.
  std::span<float> activations;
  LayerIndex activations_of;
};

/// A trained classifier. It is immutable and cheap to copy, and many threads may share one.
///
/// The prediction functions write one row of results per row of `features`, and allocate nothing
/// once warm. A row's results do not depend on the other rows or on `threads` (0: all cores).
class Model {
 public:
  /// Throws a DataError unless the parts fit together.
  explicit Model(ModelParts parts);

  static Model load(const std::filesystem::path& path);
  static Model from_bytes(std::string_view bytes);
  /// Atomic: on any failure, an earlier file at `path` stays whole.
  void save(const std::filesystem::path& path) const;
  [[nodiscard]] std::string to_bytes() const;

  /// The same model, predicting on that device. On a GPU, calls allocate and take turns, a row's
  /// last digits may depend on its batch, and activations still come from the CPU.
  [[nodiscard]] Model on(Device device) const;
  [[nodiscard]] Device device() const;

  [[nodiscard]] const ModelParts& parts() const;
  [[nodiscard]] Task task() const { return parts().task; }
  [[nodiscard]] const std::vector<std::string>& classes() const { return parts().classes; }
  [[nodiscard]] std::size_t feature_count() const { return parts().schema.feature_count(); }
  /// The number of classes, or 1 for a binary model.
  [[nodiscard]] std::size_t logit_count() const;
  /// Returns roughly what predicting one row costs.
  [[nodiscard]] std::size_t multiplications_per_row() const;

  /// Throws a UsageError if there is no such layer.
  [[nodiscard]] const Layer& layer(LayerIndex index) const;
  /// What each line of weights in `unscaled_parameters` stands for; empty if it is each feature.
  [[nodiscard]] std::vector<std::string> input_names() const;
  /// A member's parameters with the scaling folded in, so that they apply to unscaled numbers.
  [[nodiscard]] std::vector<double> unscaled_parameters(std::size_t member = 0) const;

  /// Fills each of `outputs` that is not empty, in one pass. For pictures, see predict_frame.
  void run(const Matrix& features, const Outputs& outputs, std::size_t threads = 0) const;
  void run(const SparseMatrix& features, const Outputs& outputs, std::size_t threads = 0) const;

  /// Shorthands for one output, on whole rows of floats that follow one another.
  void logits(std::span<const float> rows, std::span<float> out) const;
  void probabilities(std::span<const float> rows, std::span<float> out) const;
  void predict(std::span<const float> rows, std::span<std::int32_t> out) const;

  /// What `polytome inspect` prints.
  [[nodiscard]] std::string to_text() const;
  [[nodiscard]] std::string to_json() const;

  /// For the library's own use.
  struct State;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace polytome
