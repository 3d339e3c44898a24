// The forward pass, shared by training and prediction.
#pragma once

#include "backend/cpu/layout.hpp"

namespace polytome::cpu {

/// Kernels::gather, with fills for missing values and a DataError that names any unusable one.
void gather_rows(const Kernels& kernels, const Matrix& features, const Scaling& scaling, Rows rows,
                 Span columns, Block out);

/// sums[unit][row] = Σ W · inputs[input][row], on a panel packed by unit.
inline void weigh_inputs(const Kernels& kernels, const Panel& panel, const float* parameters,
                         ConstBlock inputs, Block sums, std::size_t rows, bool add = false) {
  kernels.multiply({.a = parameters + panel.offset,
                    .a_line_step = panel.stride,
                    .a_depth_step = 1,
                    .b = inputs,
                    .c = sums,
                    .lines = panel.units,
                    .columns = rows,
                    .depth = panel.inputs.count,
                    .add = add});
}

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

/// out[r][j] = block[j][r], with no padding.
template <class T>
void copy_by_row(ConstBlock block, std::size_t columns, std::size_t rows, T* out) {
  for (std::size_t r = 0; r < rows; ++r) {
    for (std::size_t j = 0; j < columns; ++j) *out++ = block[j][r];
  }
}

}  // namespace polytome::cpu
