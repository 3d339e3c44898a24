// These kernels run between a network's matrix products. Each is called once per task, by one
// thread or, if it takes a Warp, by a whole warp. No two tasks write the same output, so results
// repeat bit for bit. T is the type that the products read: float, or BFloat16.
#pragma once

#include <variant>

#include "backend/cuda/stages.hpp"

namespace polytome::cuda {

/// Splits a task's number into a row and a column.
struct Cell {
  POLYTOME_FORMULA Cell(std::size_t task, int columns)
      : row(static_cast<int>(task / columns)), column(static_cast<int>(task % columns)) {}

  [[nodiscard]] POLYTOME_FORMULA std::size_t at(int stride, int columns_per_task = 1) const {
    return static_cast<std::size_t>(row) * stride +
           static_cast<std::size_t>(column) * columns_per_task;
  }

  int row, column;
};

/// A task fills one input of the first layer in a few rows.
template <class T>
struct Gather {
  static constexpr int rows_per_task = 8;
  const Batch* batch;
  EmbeddingView embedding;
  LayerView layer;
  TallyView tally;

  POLYTOME_FORMULA void operator()(std::size_t task) const {
    Cell cell(task, layer.inputs);
    cell.row *= rows_per_task;
    const auto x = gather_input<rows_per_task>(*batch, embedding, Dropout(*batch, layer), cell.row,
                                               cell.column, tally);
    for (int i = 0; i < rows_per_task; ++i, ++cell.row)
      static_cast<T*>(layer.input_values)[cell.at(layer.input_stride)] = x[i];
  }
};

/// A task applies the activation and dropout, in place, to a packet of the next layer's inputs. It
/// restores the column of ones, which the product may have overwritten.
template <class T>
struct Activate {
  static constexpr int packet = 16 / sizeof(T);
  const Batch* batch;
  Activation activation;
  LayerView next;

  POLYTOME_FORMULA void operator()(std::size_t task) const {
    const Cell cell(task, next.height / packet);
    T* place = static_cast<T*>(next.input_values) + cell.at(next.input_stride, packet);
    auto values = Packet<T, packet>::load(place);
    const Dropout dropout(*batch, next);
    with_formula(activation, [&](auto formula) {
      POLYTOME_UNROLL(packet)
      for (int k = 0; k < packet; ++k) {
        const int j = cell.column * packet + k;
        values[k] = j < next.inputs ? activated(formula, dropout, cell.row, j, values[k])
                                    : select(j == next.inputs, 1, 0);
      }
    });
    values.store(place);
  }
};

/// A task backpropagates a packet of a layer's deltas through the activation and dropout.
template <class T>
struct ApplySlope {
  static constexpr int packet = 16 / sizeof(T);
  const Batch* batch;
  LayerView layer, next;

  POLYTOME_FORMULA void operator()(std::size_t task) const {
    const Cell cell(task, layer.width / packet);
    T* place = static_cast<T*>(layer.deltas) + cell.at(layer.stride, packet);
    auto deltas = Packet<T, packet>::load(place);
    const auto values = Packet<T, packet>::load(static_cast<const T*>(next.input_values) +
                                                cell.at(next.input_stride, packet));
    const Dropout dropout(*batch, next);
    with_formula(layer.activation, [&](auto formula) {
      POLYTOME_UNROLL(packet)
      for (int k = 0; k < packet; ++k) {
        const int j = cell.column * packet + k;
        deltas[k] = deltas[k] * activated_slope(formula, dropout, cell.row, j, values[k]);
      }
    });
    deltas.store(place);
  }
};

/// A task scores one row, and writes its deltas.
template <class T>
struct Loss {
  const Batch* batch;
  bool is_softmax;
  LayerView last;
  const float* logits;
  TallyView tally;

  POLYTOME_FORMULA void operator()(std::size_t r, Warp /*warp*/) const {
    score_row(*batch, static_cast<int>(r), is_softmax, last.units, logits + r * last.stride,
              static_cast<T*>(last.deltas) + r * last.stride, tally);
  }
};

/// A task turns one row's logits into probabilities.
struct Normalize {
  bool is_softmax;
  int outputs, stride;
  float* logits;

  POLYTOME_FORMULA void operator()(std::size_t r, Warp /*warp*/) const {
    const WarpRow<float> row(logits + r * stride, outputs);
    if (is_softmax) return softmax<float>(row.count, row, row);
    for (int j = 0; j < row.count; ++j) row.set(j, sigmoid(row.get(j)));
  }
};

/// A task turns one row's probabilities into deltas of weight · p(1 − p).
template <class T>
struct Curvatures {
  const Batch* batch;
  LayerView last;
  const float* probabilities;

  POLYTOME_FORMULA void operator()(std::size_t r, Warp /*warp*/) const {
    const WarpRow<const float> p(probabilities + r * last.stride, last.units);
    const WarpRow<T> deltas(static_cast<T*>(last.deltas) + r * last.stride, last.units);
    const float weight = batch->rows[r].weight;
    for (int j = 0; j < p.count; ++j) deltas.set(j, weight * p.get(j) * (1 - p.get(j)));
  }
};

/// A task updates the weights from one input to a few units.
template <class T>
struct Update {
  static constexpr int units_per_task = 128;
  const Batch* batch;
  LayerView layer;
  const float* gradient;

  POLYTOME_FORMULA void operator()(std::size_t task, Warp /*warp*/) const {
    const Cell cell(task, (layer.units + units_per_task - 1) / units_per_task);
    const int first = cell.column * units_per_task;
    float squares = 0;
    for (int j = first + 4 * Warp::lane(); j < min(first + units_per_task, layer.units);
         j += 4 * Warp::lanes) {
      const std::size_t at = static_cast<std::size_t>(cell.row) * layer.stride + j;
      const UpdatedWeights updated =
          update_weights(*batch, layer, cell.row, j, Quad::load(gradient + at));
      squares += updated.squares;
      if constexpr (!std::is_same_v<T, float>) {
        Packet<T, 4> rounded;
        for (int k = 0; k < 4; ++k) rounded[k] = updated.weights[k];
        rounded.store(static_cast<T*>(layer.product_weights) + at);
      }
    }
    if (layer.penalties == nullptr) return;
    squares = Warp::sum(squares);
    if (Warp::lane() == 0) add_penalty(*batch, layer, task, squares);
  }
};

/// A task updates one input's gain. This must come before the first layer's Update.
struct UpdateGains {
  const Batch* batch;
  EmbeddingView embedding;
  LayerView layer;
  const float* gradient;

  POLYTOME_FORMULA void operator()(std::size_t i, Warp /*warp*/) const {
    float slope = 0;
    for (int j = Warp::lane(); j < layer.units; j += Warp::lanes)
      slope += layer.weights[i * layer.stride + j] * gradient[i * layer.stride + j];
    slope = Warp::sum(slope);
    if (Warp::lane() == 0) update_gain(*batch, embedding, static_cast<int>(i), slope);
  }
};

/// A task copies one value of a matrix, or adds it, to another type or stride.
template <class From, class To>
struct CopyMatrix {
  const From* from;
  int from_stride;
  To* to;
  int to_stride;
  int columns;
  bool adds = false;

  POLYTOME_FORMULA void operator()(std::size_t task) const {
    const Cell cell(task, columns);
    const auto value = static_cast<To>(from[cell.at(from_stride)]);
    To& place = to[cell.at(to_stride)];
    place = adds ? static_cast<To>(place + value) : value;
  }
};

/// A task sets the 1 that ends one row of a layer's inputs.
template <class T>
struct FillOnes {
  LayerView layer;

  POLYTOME_FORMULA void operator()(std::size_t r) const {
    static_cast<T*>(layer.input_values)[r * layer.input_stride + layer.inputs] = 1.0F;
  }
};

/// A task multiplies one of the first layer's inputs, or the 1 that ends them, by the root of its
/// row's weight.
struct WeighInputs {
  const Batch* batch;
  LayerView layer;

  POLYTOME_FORMULA void operator()(std::size_t task) const {
    const Cell cell(task, layer.inputs + 1);
    float& value = static_cast<float*>(layer.input_values)[cell.at(layer.input_stride)];
    value = (cell.column < layer.inputs ? value : 1) * sqrt(batch->rows[cell.row].weight);
  }
};

/// Each of `parts` tasks adds up its own part of the values.
struct SumParts {
  static constexpr std::size_t parts = 64;
  const double* values;
  std::size_t count;
  double* sums;

  POLYTOME_FORMULA void operator()(std::size_t part, Warp /*warp*/) const {
    double sum = 0;
    for (std::size_t i = part * Warp::lanes + Warp::lane(); i < count; i += parts * Warp::lanes)
      sum += values[i];
    sum = Warp::sum(sum);
    if (Warp::lane() == 0) sums[part] = sum;
  }
};

using Kernel =
    std::variant<Gather<float>, Gather<BFloat16>, Activate<float>, Activate<BFloat16>,
                 ApplySlope<float>, ApplySlope<BFloat16>, Loss<float>, Loss<BFloat16>,
                 Curvatures<float>, Curvatures<BFloat16>, Update<float>, Update<BFloat16>,
                 FillOnes<float>, FillOnes<BFloat16>, CopyMatrix<float, float>,
                 CopyMatrix<float, double>, CopyMatrix<float, BFloat16>, Normalize, UpdateGains,
                 WeighInputs, SumParts>;

template <class Work>
inline constexpr bool runs_by_warp = std::is_invocable_v<Work, std::size_t, Warp>;

}  // namespace polytome::cuda
