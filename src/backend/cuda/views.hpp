// These views describe the network and the batch to a kernel. All pointers are to device memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "formulas/update_rule.hpp"
#include "polytome/network.hpp"

namespace polytome::cuda {

/// A layer's inputs end in a column of ones, and its biases are the last row of its weights. So one
/// product gives the sums with their biases, and another gives both gradients. All matrices are
/// stored by row, and the weights' padding is zero.
struct LayerView {
  int index;
  int inputs, units;
  int height, width;  // These are inputs + 1 and units, padded to multiples of 8.
  int input_stride;   // This is the row stride of `input_values`.
  int stride;         // This is the row stride of every other matrix.
  Activation activation;
  float dropout, l2;
  float *weights, *first_moments, *second_moments;  // [height][stride]
  // These three hold the type that the products read: float, or BFloat16.
  void* product_weights;  // In float, this is `weights` itself.
  void* input_values;     // [row][input_stride]
  void* deltas;           // [row][stride]; ∂loss/∂z for the layer's pre-activations z
  double* penalties;      // The L2 penalty accumulates in these sums; null if there is no penalty.
};

struct Segment {
  int source;
  float center, slope;
};

/// Describes the piecewise-linear embedding and the input gains. See Embedding and Backend::gains.
struct EmbeddingView {
  int features;
  bool squash;
  const Segment* segments;
  float* gains;  // This is null without an embedding.
  float* gain_moments;
};

/// Each position in a batch has its own running sums, so that no two threads write the same one.
struct TallyView {
  double *losses, *right;
  /// This holds ~row for the first row whose scaled features are out of range, or 0 for none.
  std::uint32_t* bad_row;
};

struct BatchRow {
  std::uint32_t number;  // This is the row's index in the Dataset.
  float weight;
  float label;
};

/// The matrix holds every row of the Dataset if `is_whole`, or else the batch's rows in order.
struct RowsView {
  const void* values;
  bool is_whole;
};

/// A Batch holds all that changes from one step to the next. Kernels read it from memory, so that
/// one recorded graph serves every step.
struct Batch {
  enum class Type : std::uint8_t { floats, doubles, bytes };  // These mirror Matrix::values.

  const BatchRow* rows;
  int count;
  Type type;
  RowsView features;
  RowsView targets;                         // Its values are null where the rows have labels.
  const float *high, *low, *scale, *fills;  // These mirror Scaling, with null for an empty vector.
  const float* positive_weights;            // It may be null.
  float smoothing;

  // The remaining fields mirror Step.
  bool drops = false;
  std::uint64_t dropout_key = 0;
  float loss_factor = 1;
  UpdateRule rule;
  const float* layer_rates = nullptr;
  float gain_rate = 0;
};

}  // namespace polytome::cuda
