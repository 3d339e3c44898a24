#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "data/device_copies.hpp"
#include "data/sparse.hpp"
#include "polytome/network.hpp"

namespace polytome {

/// Rows are indices into a Dataset.
using Rows = std::span<const std::uint32_t>;

/// Applies an Encoder in float32: (float(x − high) − low) · scale, where high + low is the center.
/// Split in two, the center keeps enough digits for columns such as timestamps.
struct Scaling {
  /// Returns the scaling that applies this one and then `next`.
  [[nodiscard]] Scaling followed_by(const InputScaling& next) const;

  std::vector<float> high;  // All three are empty where values pass unchanged.
  std::vector<float> low;
  std::vector<float> scale;
  std::vector<float> fills;  // These replace NaN. Without them, NaN is an error.
};

/// Views the encoded rows that members read, which are either dense or sparse.
struct Inputs {
  Matrix dense;
  SparseMatrix sparse;

  [[nodiscard]] std::size_t rows() const { return is_given(sparse) ? sparse.rows : dense.rows; }
};

/// A back end trains on a Dataset. Everything is borrowed, and features keep their type until a
/// batch is gathered.
struct Dataset {
  Matrix features;
  SparseMatrix sparse;  // This replaces `features` for a network with sparse inputs.
  /// Dense features that are mostly zeros, as one-hot categories are, may be stored here without
  /// those zeros. `features` then has only their shape.
  SparseMatrix packed;
  const Scaling* scaling = nullptr;
  std::span<const std::int32_t> labels;  // Each row has a class, unless there are `targets`.
  const float* targets = nullptr;        // [rows][target_stride]; each output has a column.
  std::size_t target_stride = 0;
  std::span<const float> weights;           // Each row has one; empty means 1.
  std::span<const float> positive_weights;  // Each sigmoid output has one; empty means 1.
  float smoothing = 0;                      // This fraction of each target is spread evenly.
  /// This is null if other rows will reuse this memory, which would make a device's copy stale.
  DeviceCopies* device_copies = nullptr;

  [[nodiscard]] std::size_t width() const {
    return is_given(sparse) ? sparse.columns : features.columns;
  }
  /// Makes `sparse` the packed form of dense features.
  void take_as_packed() {
    features = {.rows = sparse.rows, .columns = sparse.columns};
    packed = std::exchange(sparse, {});
  }
  [[nodiscard]] float weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }

  /// Returns the view for a member whose outputs start at `first`.
  [[nodiscard]] Dataset from_output(std::size_t first) const {
    Dataset view = *this;
    if (targets != nullptr) view.targets += first;
    if (!positive_weights.empty()) view.positive_weights = positive_weights.subspan(first);
    return view;
  }
  /// Returns the target of one output in one row, or NaN if it is unknown.
  [[nodiscard]] float target(std::size_t row, std::size_t output, std::size_t outputs) const {
    if (labels.empty()) return targets[row * target_stride + output];
    return static_cast<std::size_t>(labels[row]) == (outputs == 1 ? 1 : output) ? 1 : 0;
  }
};

/// Throws a DataError that names the first value in `rows` that is infinite, too large or, unless
/// `may_be_missing`, NaN.
void require_finite(const Matrix& features, Rows rows, bool may_be_missing);

/// Throws the DataError for rows in which some scaled value was out of range.
[[noreturn]] void refuse_rows(const Matrix& features, Rows rows, const Scaling& scaling);

[[noreturn]] void refuse_feature(std::size_t row, std::size_t column, double value);

}  // namespace polytome
