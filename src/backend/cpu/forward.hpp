// The forward pass, shared by training and prediction.
#pragma once

#include "backend/cpu/layout.hpp"

namespace polytome::cpu {

/// Kernels::gather, with fills for missing values and a DataError that names any unusable one.
void gather_rows(const Kernels& kernels, const Matrix& features, const Scaling& scaling, Rows rows,
                 Span columns, Block out);

/// Rows to gather, and those that will follow.
struct Gathering {
  const Matrix& features;
  const Scaling& scaling;
  Rows rows;
  Rows upcoming;
};

/// gather_rows and weigh_inputs for a panel of Dots, a piece of the columns at a time. `by_row`
/// gets them all if it `keeps` them, and otherwise needs room for only one piece.
void gather_and_weigh(const Kernels& kernels, const Panel& panel, const float* parameters,
                      const Gathering& from, Block by_row, bool keeps, Block sums,
                      bool add = false);

/// Zeroes each line from `count` to the end of its vector.
inline void clear_padding(const Kernels& kernels, Block block, std::size_t lines,
                          std::size_t count) {
  const std::size_t padded = align_up(count, kernels.lanes);
  for (std::size_t i = 0; i < lines; ++i) std::fill(block[i] + count, block[i] + padded, 0.0F);
}

/// sums[unit][row] = Σ W · inputs, which lie as [input][row] or, for a panel of Dots, as
/// [row][input].
inline void weigh_inputs(const Kernels& kernels, const Panel& panel, const float* parameters,
                         ConstBlock inputs, Block sums, std::size_t rows, bool add = false) {
  const ConstBlock weights{parameters + panel.offset, panel.stride};
  if (panel.dots)
    return kernels.dots({inputs, weights, sums, rows, panel.units, panel.inputs.count, add});
  kernels.multiply({.a = weights.data,
                    .a_line_step = panel.unit_step(),
                    .a_depth_step = panel.input_step(),
                    .b = inputs,
                    .c = sums,
                    .lines = panel.units,
                    .columns = rows,
                    .depth = panel.inputs.count,
                    .add = add});
}

/// For few rows, on blocks laid out by row: out = in · W or, `backward`, out = in · Wᵀ.
void multiply_by_row(const Kernels& kernels, const Panel& panel, const float* parameters,
                     bool backward, ConstBlock in, Block out, std::size_t rows);

/// The same for a sparse first layer, through by_row[row][unit]. Null `rows` means the first.
inline void weigh_sparse_inputs(const Kernels& kernels, const Panel& panel, const float* parameters,
                                const SparseMatrix& inputs, const std::uint32_t* rows,
                                std::size_t count, Block by_row, Block sums) {
  kernels.sparse_multiply({inputs, rows, count, {parameters, panel.stride}, by_row, panel.units});
  kernels.transpose(by_row, count, panel.units, sums);
}

/// A layer that is one panel.
inline void forward_layer(const Kernels& kernels, const Layout& layout, const PackedLayer& layer,
                          const float* parameters, ConstBlock inputs, Block outputs,
                          std::size_t rows) {
  weigh_inputs(kernels, layout.panel_of(layer), parameters, inputs, outputs, rows);
  kernels.activate(layer.activation, parameters + layer.biases, outputs, layer.units, rows);
}

/// The same for few rows, on blocks laid out by row.
void forward_layer_by_row(const Kernels& kernels, const Layout& layout, const PackedLayer& layer,
                          const float* parameters, ConstBlock inputs, Block outputs,
                          std::size_t rows);

/// out[r][j] = block[j][r], with no padding.
template <class T>
void copy_by_row(ConstBlock block, std::size_t columns, std::size_t rows, T* out) {
  for (std::size_t r = 0; r < rows; ++r) {
    for (std::size_t j = 0; j < columns; ++j) *out++ = block[j][r];
  }
}

}  // namespace polytome::cpu
