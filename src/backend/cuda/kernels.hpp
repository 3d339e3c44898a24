// What one GPU thread does in each kernel. No thread waits for another or shares an output, so
// results repeat bit for bit, and the tests can run the same code in a loop on the host.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "base/limits.hpp"
#include "formulas/update_rule.hpp"
#include "polytome/network.hpp"

#ifdef __CUDACC__
#define POLYTOME_FORMULA __host__ __device__ inline
#else
#define POLYTOME_FORMULA inline
#endif

namespace polytome::cuda {

using std::abs, std::exp, std::expm1, std::log1p, std::sqrt, std::tanh;
POLYTOME_FORMULA float select(bool condition, float yes, float no) { return condition ? yes : no; }
POLYTOME_FORMULA float mul_add(float a, float b, float c) { return std::fma(a, b, c); }
POLYTOME_FORMULA float max(float a, float b) { return a < b ? b : a; }
POLYTOME_FORMULA float min(float a, float b) { return b < a ? b : a; }

#include "formulas/activations.inc"
#include "formulas/losses.inc"
#include "formulas/updates.inc"

/// A matrix of which one step is 1.
struct Grid {
  float* data = nullptr;
  std::size_t row_step = 0;
  std::size_t column_step = 0;

  [[nodiscard]] POLYTOME_FORMULA float& at(std::size_t row, std::size_t column) const {
    return data[row * row_step + column * column_step];
  }
  [[nodiscard]] Grid transposed() const { return {data, column_step, row_step}; }
};

/// One row, as the formulas take it.
struct Column {
  Grid grid;
  std::size_t row;

  [[nodiscard]] POLYTOME_FORMULA float get(int j) const { return grid.at(row, j); }
  POLYTOME_FORMULA void set(int j, float value) const { grid.at(row, j) = value; }
  static POLYTOME_FORMULA float largest_in_row(float value) { return value; }
  static POLYTOME_FORMULA float sum_in_row(float value) { return value; }
};

// Whatever changes from one batch to the next reaches the kernels in these three, through memory,
// so that one recorded graph serves every step.

struct BatchOrder {
  enum class Type : std::uint8_t { floats, doubles, bytes };  // As in Matrix::values.

  const void* features;
  Type type;
  bool scales, fills, has_labels, weighs_positives;
  float smoothing, loss_factor;
  UpdateRule gain_rule;
};

struct LayerOrder {
  UpdateRule rule;
  float dropout;
  std::uint32_t key;

  /// What dropout multiplies an input by.
  [[nodiscard]] POLYTOME_FORMULA float kept(std::size_t row, std::size_t input) const {
    if (dropout == 0) return 1;
    const std::uint32_t bits = scrambled(scrambled(key + static_cast<std::uint32_t>(input)) +
                                         static_cast<std::uint32_t>(row));
    return static_cast<float>(bits >> 8) < dropout * 0x1p24F ? 0 : 1 / (1 - dropout);
  }
  static POLYTOME_FORMULA std::uint32_t scrambled(std::uint32_t bits) {
    bits = (bits ^ bits >> 16) * 0x85ebca6bU;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
    return bits ^ bits >> 16;
  }
};

struct RowOrder {
  std::uint32_t place;  // in the features
  float weight;
  float label;
};

struct ColumnScaling {
  float high, low, scale, fill;
};

struct Segment {
  std::uint32_t source;
  float center, slope;
};

template <class Use>
POLYTOME_FORMULA float with_formula(Activation activation, Use use) {
  switch (activation) {
    case Activation::relu: return use(Relu());
    case Activation::sigmoid: return use(Sigmoid());
    case Activation::tanh: return use(Tanh());
    case Activation::selu: return use(Selu());
    case Activation::linear: break;
  }
  return use(Linear());
}

POLYTOME_FORMULA float updated_by(const UpdateRule& rule, float l2, float parameter, float gradient,
                                  float& first, float& second) {
  using Kind = UpdateRule::Kind;
  switch (rule.kind) {
    case Kind::sgd: return updated<Sgd>(rule, l2, parameter, gradient, first, second);
    case Kind::nesterov: return updated<Nesterov>(rule, l2, parameter, gradient, first, second);
    case Kind::rmsprop: return updated<RmsProp>(rule, l2, parameter, gradient, first, second);
    case Kind::adam: break;
  }
  return updated<Adam>(rule, l2, parameter, gradient, first, second);
}

/// Per row and input: scaling, the embedding, gains and dropout.
struct Gather {
  const BatchOrder* batch;
  const LayerOrder* layer;
  const RowOrder* rows;
  const ColumnScaling* scaling;
  const Segment* ramps;
  const float* gains;  // or null
  bool squash;
  std::size_t features, inputs;
  Grid out;
  double* out_of_range;  // Many threads may write the same 1 here.

  POLYTOME_FORMULA void operator()(std::size_t thread) const {
    const std::size_t r = thread / inputs;
    const std::size_t j = thread % inputs;
    float x = feature(rows[r].place, j < features ? j : ramps[j - features].source);
    if (j >= features) x = ramp(x, ramps[j - features].center, ramps[j - features].slope);
    if (j < features && squash) x = squashed(x);
    out.at(r, j) = x * (gains == nullptr ? 1 : gains[j]) * layer->kept(r, j);
  }

  [[nodiscard]] POLYTOME_FORMULA float feature(std::size_t row, std::size_t j) const {
    using Type = BatchOrder::Type;
    const std::size_t at = row * features + j;
    const ColumnScaling own = batch->scales ? scaling[j] : ColumnScaling{0, 0, 1, 0};
    const void* values = batch->features;
    float x = batch->type == Type::floats ? static_cast<const float*>(values)[at] - own.high
              : batch->type == Type::bytes
                  ? static_cast<float>(static_cast<const std::uint8_t*>(values)[at]) - own.high
                  : static_cast<float>(static_cast<const double*>(values)[at] - own.high);
    x = (x - own.low) * own.scale;
    if (std::isnan(x) && batch->fills) x = scaling[j].fill;
    if (!(abs(x) <= static_cast<float>(limits::magnitude))) *out_of_range = 1;
    return x;
  }
};

/// Per unit and row: the activation, and the next layer's dropout.
struct Activate {
  Activation activation;
  const LayerOrder* next;
  std::size_t rows;
  Grid values;

  POLYTOME_FORMULA void operator()(std::size_t thread) const {
    float& z = values.at(thread % rows, thread / rows);
    z = with_formula(activation, [&](auto formula) { return formula.value(z); }) *
        next->kept(thread % rows, thread / rows);
  }
};

/// Per unit and row: the deltas go back through what Activate did.
struct ApplySlope {
  Activate forward;
  Grid deltas;

  POLYTOME_FORMULA void operator()(std::size_t thread) const {
    const std::size_t r = thread % forward.rows;
    const std::size_t u = thread / forward.rows;
    const float value = forward.values.at(r, u) * (1 - forward.next->dropout);
    deltas.at(r, u) *=
        with_formula(forward.activation, [&](auto formula) { return formula.slope(value); }) *
        forward.next->kept(r, u);
  }
};

/// Per row: the loss with its gradient.
struct Loss {
  const BatchOrder* batch;
  const RowOrder* rows;
  const float* positive_weights;
  bool is_softmax;
  int outputs;
  Grid logits, targets, deltas;
  double *losses, *right;

  POLYTOME_FORMULA void operator()(std::size_t r) const {
    // A binary model's only output stands for class 1.
    if (batch->has_labels) return score(r, OneHot<float>{rows[r].label - select(is_softmax, 0, 1)});
    score(r, Column{targets, r});
  }

  template <class Targets>
  POLYTOME_FORMULA void score(std::size_t r, Targets exact) const {
    const auto choices = static_cast<float>(is_softmax ? outputs : 2);
    const Smoothed<float, Targets> y{exact, 1 - batch->smoothing, batch->smoothing / choices};
    const float factor = rows[r].weight * batch->loss_factor;
    const RowScore<float> result =
        is_softmax ? softmax_cross_entropy(outputs, Column{logits, r}, y, factor, Column{deltas, r})
                   : sigmoid_cross_entropy(outputs, Column{logits, r}, y,
                                           batch->weighs_positives ? positive_weights : nullptr,
                                           factor, Column{deltas, r});
    losses[r] = rows[r].weight * result.loss;
    right[r] = result.accuracy;
  }
};

/// Per row: logits become probabilities.
struct Normalize {
  bool is_softmax;
  int outputs;
  Grid values;

  POLYTOME_FORMULA void operator()(std::size_t r) const {
    const Column row{values, r};
    if (is_softmax) return softmax<float>(outputs, row, row);
    for (int j = 0; j < outputs; ++j) row.set(j, sigmoid(row.get(j)));
  }
};

struct Vectors {
  float *parameters, *first_moments, *second_moments, *gradient;

  [[nodiscard]] Vectors from(std::size_t at) const {
    return {parameters + at, first_moments + at, second_moments + at, gradient + at};
  }
};

/// Per parameter of a layer.
struct Update {
  const LayerOrder* layer;
  Vectors vectors;
  std::size_t weights;  // The biases follow, and have no penalty.
  float l2;

  POLYTOME_FORMULA void operator()(std::size_t i) const {
    vectors.parameters[i] =
        updated_by(layer->rule, i < weights ? l2 : 0, vectors.parameters[i], vectors.gradient[i],
                   vectors.first_moments[i], vectors.second_moments[i]);
  }
};

/// Per input, before the first layer's update. cpu::Gains has the derivation.
struct UpdateGains {
  const BatchOrder* batch;
  Vectors layer;
  std::size_t units;
  float *gains, *moments;

  POLYTOME_FORMULA void operator()(std::size_t j) const {
    float slope = 0;
    for (std::size_t i = j * units; i < (j + 1) * units; ++i)
      slope += layer.parameters[i] * layer.gradient[i];
    const float step =
        updated_by(batch->gain_rule, 0, 0, slope, moments[2 * j], moments[2 * j + 1]);
    gains[j] = min(max(gains[j] * (1 + step), least_gain), most_gain);
  }
};

/// Each of `width` threads adds its share of factor · Σ w² to its own sum.
struct AddSquares {
  static constexpr std::size_t width = 4096;
  const float* weights;
  std::size_t count;
  double factor;
  double* sums;

  POLYTOME_FORMULA void operator()(std::size_t thread) const {
    double sum = 0;
    for (std::size_t i = thread; i < count; i += width) sum += double{weights[i]} * weights[i];
    sums[thread] += factor * sum;
  }
};

/// Folds each line of `count` values into `width` sums, one per thread, and leaves zeros behind.
struct Fold {
  static constexpr std::size_t width = 32;
  double* values;
  std::size_t stride, count;
  double* sums;

  POLYTOME_FORMULA void operator()(std::size_t thread) const {
    double* line = values + thread / width * stride;
    double sum = 0;
    for (std::size_t i = thread % width; i < count; i += width) {
      sum += line[i];
      line[i] = 0;
    }
    sums[thread] = sum;
  }
};

/// Per value.
struct Accumulate {
  const float* values;
  double* sums;
  bool starts;

  POLYTOME_FORMULA void operator()(std::size_t i) const {
    sums[i] = values[i] + (starts ? 0 : sums[i]);
  }
};

/// Per row and column: a copy with the rows side by side, perhaps times their weights.
struct Pack {
  Grid from;
  const RowOrder* rows;  // or null
  std::size_t columns;
  float* to;

  POLYTOME_FORMULA void operator()(std::size_t thread) const {
    const std::size_t r = thread / columns;
    to[thread] = from.at(r, thread % columns) * (rows == nullptr ? 1 : rows[r].weight);
  }
};

/// Per row.
struct FillOnes {
  Grid grid;
  std::size_t column;

  POLYTOME_FORMULA void operator()(std::size_t r) const { grid.at(r, column) = 1; }
};

using Kernel = std::variant<Gather, Activate, ApplySlope, Loss, Normalize, Update, UpdateGains,
                            AddSquares, Fold, Accumulate, Pack, FillOnes>;

}  // namespace polytome::cuda

#undef POLYTOME_FORMULA
