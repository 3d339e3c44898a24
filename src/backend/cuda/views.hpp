// What a kernel knows of the network and of the batch. Every pointer is to the device's memory.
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
  int input_stride;   // This is for `input_values`,
  int stride;         // and this for every other matrix.
  Activation activation;
  float dropout, l2;
  float *weights, *first_moments, *second_moments;  // [height][stride]
  // These three hold the type that the products read: float, or BFloat16.
  void* product_weights;  // In float, this is `weights` itself.
  void* input_values;     // [row][input_stride]
  void* deltas;           // [row][stride]; the slope of the loss in the layer's sums
  double* penalties;      // Running sums of parts of the penalty; null without one.
};

struct Segment {
  int source;
  float center, slope;
};

/// What comes before the first layer. See Embedding, and Backend::gains.
struct EmbeddingView {
  int features;
  bool squash;
  const Segment* segments;
  float* gains;  // Null without an embedding.
  float* gain_moments;
};

/// Running sums, one for each place in a batch, so that no two threads share one.
struct TallyView {
  double *losses, *right;
  /// The complement of the first row whose scaled features are out of range, or 0.
  std::uint32_t* bad_row;
};

struct BatchRow {
  std::uint32_t number;  // in the Dataset
  float weight;
  float label;
};

/// A matrix that holds either every row of the Dataset, or only the batch's rows in their order.
struct RowsView {
  const void* values;
  bool is_whole;
};

/// All that changes from one batch to the next. Kernels read it from memory, so that one recorded
/// graph serves every step.
struct Batch {
  enum class Type : std::uint8_t { floats, doubles, bytes };  // As in Matrix::values.

  const BatchRow* rows;
  int count;
  Type type;
  RowsView features;
  RowsView targets;                         // Its values are null where the rows have labels.
  const float *high, *low, *scale, *fills;  // As in Scaling; null for an empty one.
  const float* positive_weights;            // It may be null.
  float smoothing;

  // The rest is as in Step.
  bool drops = false;
  std::uint64_t dropout_key = 0;
  float loss_factor = 1;
  UpdateRule rule;
  const float* layer_rates = nullptr;
  float gain_rate = 0;
};

}  // namespace polytome::cuda
