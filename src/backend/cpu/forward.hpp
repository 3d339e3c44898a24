// The forward pass, shared by training and prediction.
#pragma once

#include "backend/cpu/layout.hpp"

namespace polytome::cpu {

/// out[r] = the scaled features of rows[r]. Throws a DataError that names any unusable value.
void gather_rows(const Kernels& kernels, const Matrix& features, const Scaling& scaling, Rows rows,
                 Block out);

/// gather_rows into `by_row`, and its transpose into `by_feature`.
void gather_block(const Kernels& kernels, const Matrix& features, const Scaling& scaling, Rows rows,
                  Block by_row, Block by_feature);

/// One layer, from `inputs` as [input][row] to `outputs` as [unit][row], on weights packed by unit.
inline void forward_layer(const Kernels& kernels, const PackedLayer& layer, const float* parameters,
                          ConstBlock inputs, Block outputs, std::size_t rows) {
  kernels.multiply({.a = parameters + layer.weights,
                    .a_line_step = layer.stride,
                    .a_depth_step = 1,
                    .b = inputs,
                    .c = outputs,
                    .lines = layer.units,
                    .columns = rows,
                    .depth = layer.inputs});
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
