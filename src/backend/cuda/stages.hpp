// These functions run the stages of a step for one value or one row. The layer kernels and the
// fused kernel differ only in how they spread the calls over the threads.
#pragma once

#include "backend/cuda/numbers.hpp"
#include "backend/cuda/views.hpp"
#include "base/limits.hpp"
#include "base/random.hpp"

// Offsets within a row or a small matrix are ints, which a GPU multiplies faster.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace polytome::cuda {

/// Applies dropout to one layer's inputs. It uses the CPU's hash, and so draws the same mask.
class Dropout {
 public:
  POLYTOME_FORMULA Dropout(const Batch& batch, const LayerView& layer)
      : rate_(batch.drops ? layer.dropout : 0) {
    if (rate_ == 0) return;
    key_ =
        static_cast<std::uint32_t>(Random(batch.dropout_key, Stream::dropout, layer.index).next());
    boost_ = 1 / (1 - rate_);
  }

  [[nodiscard]] POLYTOME_FORMULA float kept_fraction() const { return 1 - rate_; }

  [[nodiscard]] POLYTOME_FORMULA float factor(int row, int input) const {
    if (rate_ == 0) return 1;
    const std::uint32_t bits = scrambled(scrambled(key_ + input) + row);
    return static_cast<float>(bits >> 8) < rate_ * 0x1p24F ? 0 : boost_;
  }

 private:
  static POLYTOME_FORMULA std::uint32_t scrambled(std::uint32_t bits) {
    bits = (bits ^ bits >> 16) * 0x85ebca6bU;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
    return bits ^ bits >> 16;
  }

  float rate_;
  float boost_ = 1;
  std::uint32_t key_ = 0;
};

/// Returns the start of the batch's row r.
template <class T>
POLYTOME_FORMULA const T* row_of(const Batch& batch, RowsView matrix, int r, int columns) {
  const std::size_t place = matrix.is_whole ? batch.rows[r].number : r;
  return static_cast<const T*>(matrix.values) + place * columns;
}

/// Returns the first layer's input j in `count` rows from `first` on: scaled, embedded, times its
/// gain, and after dropout. Taking several rows at once keeps several loads in flight. Rows past
/// the batch's end repeat its last one.
template <int count>
POLYTOME_FORMULA std::array<float, count> gather_input(const Batch& batch,
                                                       const EmbeddingView& embedding,
                                                       const Dropout& dropout, int first, int j,
                                                       const TallyView& tally) {
  const bool is_segment = j >= embedding.features;
  const Segment segment = is_segment ? embedding.segments[j - embedding.features] : Segment{j};
  const auto of_column = [&](const float* values, float otherwise) {
    return values == nullptr ? otherwise : values[segment.source];
  };
  const float high = of_column(batch.high, 0);
  const float low = of_column(batch.low, 0);
  const float scale = of_column(batch.scale, 1);
  const float fill = of_column(batch.fills, NAN);
  const float gain = embedding.gains == nullptr ? 1 : embedding.gains[j];
  const auto row = [&](int i) { return min(first + i, batch.count - 1); };

  std::array<float, count> x;
  const auto load = [&](auto type) {
    for (int i = 0; i < count; ++i) {
      const auto* values =
          row_of<decltype(type)>(batch, batch.features, row(i), embedding.features);
      x[i] = static_cast<float>(values[segment.source] - high);
    }
  };
  if (batch.type == Batch::Type::floats) load(float());
  if (batch.type == Batch::Type::doubles) load(double());
  if (batch.type == Batch::Type::bytes) load(std::uint8_t());

  POLYTOME_UNROLL(count)
  for (int i = 0; i < count; ++i) {
    float value = (x[i] - low) * scale;
    if (std::isnan(value)) value = fill;
    if (!(abs(value) <= static_cast<float>(limits::magnitude)))
      raise_to(*tally.bad_row, ~batch.rows[row(i)].number);
    if (is_segment) value = clipped_line(value, segment.center, segment.slope);
    if (!is_segment && embedding.squash) value = squashed(value);
    x[i] = value * gain * dropout.factor(first + i, j);
  }
  return x;
}

/// Returns the next layer's input: the activation of the sum z, after that layer's dropout.
template <class Formula>
POLYTOME_FORMULA float activated(Formula /*formula*/, const Dropout& dropout, int r, int j,
                                 float z) {
  return Formula::value(z) * dropout.factor(r, j);
}

/// Returns the derivative of `activated` with respect to z, given its result.
template <class Formula>
POLYTOME_FORMULA float activated_slope(Formula /*formula*/, const Dropout& dropout, int r, int j,
                                       float result) {
  return Formula::slope(result * dropout.kept_fraction()) * dropout.factor(r, j);
}

/// Presents one row to the loss formulas, spread over a warp: a lane's class j is the row's class j
/// · lanes + lane.
template <class T>
struct WarpRow {
  static constexpr int lanes_in_row = Warp::lanes;

  POLYTOME_FORMULA WarpRow(T* row, int classes)
      : values(row + Warp::lane()),
        count((classes - Warp::lane() + Warp::lanes - 1) / Warp::lanes) {}

  /// The softmax reads a first class even in a lane that has none.
  [[nodiscard]] POLYTOME_FORMULA float get(int j) const {
    return j < count ? static_cast<float>(values[j * Warp::lanes]) : -INFINITY;
  }
  POLYTOME_FORMULA void set(int j, float value) const { values[j * Warp::lanes] = value; }

  static POLYTOME_FORMULA float largest_in_row(float value) { return Warp::largest(value); }
  static POLYTOME_FORMULA float sum_in_row(float value) { return Warp::sum(value); }
  static POLYTOME_FORMULA float first_largest_in_row(float value, float j) {
    const float place = j * Warp::lanes + static_cast<float>(Warp::lane());
    const float candidate = value == Warp::largest(value) ? place : INFINITY;
    return place == -Warp::largest(-candidate) ? j : -1;
  }

  T* values;
  int count;
};

/// A warp adds the score of the batch's row r to the tally, and writes the row's deltas.
template <class T>
POLYTOME_FORMULA void score_row(const Batch& batch, int r, bool is_softmax, int outputs,
                                const float* row_logits, T* row_deltas, const TallyView& tally) {
  const BatchRow row = batch.rows[r];
  const WarpRow<const float> logits(row_logits, outputs);
  const WarpRow<T> deltas(row_deltas, outputs);
  const float factor = row.weight * batch.loss_factor;
  const float* positive_weights =
      batch.positive_weights == nullptr ? nullptr : batch.positive_weights + Warp::lane();
  const auto score_against = [&](auto exact) {
    const auto choices = static_cast<float>(is_softmax ? outputs : 2);
    const Smoothed<float, decltype(exact)> y{exact, 1 - batch.smoothing, batch.smoothing / choices};
    return is_softmax
               ? softmax_cross_entropy(logits.count, logits, y, factor, deltas)
               : sigmoid_cross_entropy(logits.count, logits, y, positive_weights, factor, deltas);
  };
  // A binary model's only output stands for class 1. In every lane but the label's own, the label's
  // index within the lane is not a whole number, and so matches no class.
  const float label = row.label - select(is_softmax, 0, 1);
  const RowScore<float> score =
      batch.targets.values == nullptr
          ? score_against(OneHot<float>{(label - static_cast<float>(Warp::lane())) / Warp::lanes})
          : score_against(
                WarpRow<const float>(row_of<float>(batch, batch.targets, r, outputs), outputs));
  if (Warp::lane() > 0) return;
  add_to(tally.losses[r], row.weight * score.loss);
  add_to(tally.right[r], score.accuracy);
}

/// Holds four updated weights, and two sums over their values before the update.
struct UpdatedWeights {
  Quad weights;
  float squares = 0;     // Σ w², or 0 for biases, which have no penalty
  float gain_slope = 0;  // Σ w · gradient
};

/// Updates the weights from input i to the four units from j on.
POLYTOME_FORMULA UpdatedWeights update_weights(const Batch& batch, const LayerView& layer, int i,
                                               int j, const Quad& gradient) {
  const std::size_t at = static_cast<std::size_t>(i) * layer.stride + j;
  UpdatedWeights result{Quad::load(layer.weights + at)};
  Quad first = Quad::load(layer.first_moments + at);
  Quad second = Quad::load(layer.second_moments + at);
  UpdateRule rule = batch.rule;
  if (batch.layer_rates != nullptr) rule.rate *= batch.layer_rates[layer.index];
  const bool is_bias = i == layer.inputs;
  const float l2 = is_bias ? 0 : layer.l2;
  with_formula(rule.kind, [&](auto formula) {
    POLYTOME_UNROLL(4)
    for (int k = 0; k < 4; ++k) {
      if (j + k >= layer.units) break;
      float& weight = result.weights[k];
      result.squares += is_bias ? 0 : weight * weight;
      result.gain_slope += weight * gradient[k];
      weight = updated<decltype(formula)>(rule, l2, weight, gradient[k], first[k], second[k]);
    }
  });
  result.weights.store(layer.weights + at);
  first.store(layer.first_moments + at);
  second.store(layer.second_moments + at);
  return result;
}

/// Adds the penalty for these squares of weights to the layer's running sum number `part`.
POLYTOME_FORMULA void add_penalty(const Batch& batch, const LayerView& layer, std::size_t part,
                                  float squares) {
  add_to(layer.penalties[part], layer.l2 / 2 * squares / batch.loss_factor);
}

/// Updates input i's gain, given the gradient for its logarithm. cpu::Gains has the derivation.
POLYTOME_FORMULA void update_gain(const Batch& batch, const EmbeddingView& embedding, int i,
                                  float slope) {
  UpdateRule rule = batch.rule;
  rule.rate *= batch.gain_rate;
  float* moments = embedding.gain_moments + 2 * static_cast<std::size_t>(i);
  const float descent = with_formula(rule.kind, [&](auto formula) {
    return formula.descent(rule, slope, moments[0], moments[1]);
  });
  embedding.gains[i] = min(max(embedding.gains[i] * (1 - descent), +least_gain), +most_gain);
}

}  // namespace polytome::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
