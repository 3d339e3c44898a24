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

/// Identifies one layer of one of a model's networks. Both indices count from 0.
struct LayerIndex {
  std::size_t layer = 0;
  std::size_t member = 0;
};

/// Holds the buffers that predictions are written to, row by row.
struct Outputs {
  std::span<float> logits;             ///< [rows][Model::logit_count()]
  std::span<float> probabilities;      ///< [rows][classes]
  std::span<float> log_probabilities;  ///< [rows][classes]; finite even where p rounds to 0
  /// Each row gets an index into the classes. Multi-label models write [rows][labels] of 0 and 1.
  std::span<std::int32_t> decisions;
  /// This gets [rows][units] of layer `activations_of`. A last layer gives its member's own logits.
  std::span<float> activations;
  LayerIndex activations_of;
};

/// A Model is a trained classifier. It is immutable and cheap to copy, and threads may share one.
///
/// The prediction functions write one row of results per row of `features`, and allocate nothing
/// once warm. A row's results do not depend on the other rows or on `threads` (0: all cores).
class Model {
 public:
  /// Throws a DataError unless the parts fit together.
  explicit Model(ModelParts parts);

  static Model load(const std::filesystem::path& path);
  static Model from_bytes(std::string_view bytes);
  /// Saves atomically: after any failure, an earlier file at `path` stays whole.
  void save(const std::filesystem::path& path) const;
  [[nodiscard]] std::string to_bytes() const;

  /// Returns a copy that predicts on `device`. On a GPU, calls allocate and run one at a time, a
  /// row's last digits may depend on its batch, and activations still come from the CPU.
  [[nodiscard]] Model on(Device device) const;
  [[nodiscard]] Device device() const;

  [[nodiscard]] const ModelParts& parts() const;
  [[nodiscard]] Task task() const { return parts().task; }
  [[nodiscard]] const std::vector<std::string>& classes() const { return parts().classes; }
  [[nodiscard]] std::size_t feature_count() const { return parts().schema.feature_count(); }
  /// Returns the number of classes, or 1 for a binary model.
  [[nodiscard]] std::size_t logit_count() const;
  /// Returns roughly what predicting one row costs.
  [[nodiscard]] std::size_t multiplications_per_row() const;

  /// Throws a UsageError if there is no such layer.
  [[nodiscard]] const Layer& layer(LayerIndex index) const;
  /// Names the weight rows of `unscaled_parameters`. Returns no names if each row is a feature.
  [[nodiscard]] std::vector<std::string> input_names() const;
  /// Returns a member's parameters with the scaling folded in, to apply to unscaled numbers.
  [[nodiscard]] std::vector<double> unscaled_parameters(std::size_t member = 0) const;

  /// Fills each of `outputs` that is not empty, in one pass. For pictures, see predict_frame.
  void run(const Matrix& features, const Outputs& outputs, std::size_t threads = 0) const;
  void run(const SparseMatrix& features, const Outputs& outputs, std::size_t threads = 0) const;

  /// These shorthands compute one output from consecutive whole rows of floats.
  void logits(std::span<const float> rows, std::span<float> out) const;
  void probabilities(std::span<const float> rows, std::span<float> out) const;
  void predict(std::span<const float> rows, std::span<std::int32_t> out) const;

  /// These two return what `polytome inspect` prints.
  [[nodiscard]] std::string to_text() const;
  [[nodiscard]] std::string to_json() const;

  /// The state is for the library's own use.
  struct State;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace polytome
