#include "backend/cpu/forward.hpp"

namespace polytome::cpu {

void Forward::weigh(const Panel& panel, ConstBlock inputs, Block sums, bool add) const {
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

void Forward::gather_and_weigh(const Panel& panel, const Dataset& data, Rows batch, Rows upcoming,
                               Block by_row, bool keeps, Block sums, bool add) const {
  const std::size_t piece = dot_piece(panel.inputs.count);
  for (std::size_t k = 0; k < panel.inputs.count; k += piece) {
    const Span columns{panel.inputs.first + k, std::min(piece, panel.inputs.count - k)};
    const Block inputs = by_row.at(0, keeps ? k : 0);
    const ConstBlock weights{parameters + panel.offset + k, panel.stride};
    gather_rows(kernels, data, batch, columns, inputs);
    clear_padding(kernels, inputs, rows, columns.count);
    kernels.dots({inputs, weights, sums, rows, panel.units, columns.count, add || k > 0,
                  upcoming_rows(data, upcoming, columns.first)});
  }
}

void Forward::weigh_sparse(const SparseMatrix& inputs, Rows batch, Block by_row, Block sums) const {
  const Panel& panel = layout.panels()[0];
  kernels.sparse_multiply(
      {inputs, batch.data(), rows, {parameters, panel.stride}, by_row, panel.units});
  kernels.transpose(by_row, rows, panel.units, sums);
}

void Forward::multiply_by_row(const Panel& panel, bool backward, ConstBlock in, Block out) const {
  const ConstBlock weights{parameters + panel.offset, panel.stride};
  const std::size_t depth = backward ? panel.units : panel.inputs.count;
  const std::size_t width = backward ? panel.inputs.count : panel.units;
  if (panel.by_unit != backward) return kernels.dots({weights, in, out, width, rows, depth});
  kernels.multiply({.a = in.data,
                    .a_line_step = in.stride,
                    .a_depth_step = 1,
                    .b = weights,
                    .c = out,
                    .lines = rows,
                    .columns = width,
                    .depth = depth});
}

void Forward::run_layer_by_row(const PackedLayer& layer, ConstBlock inputs, Block outputs) const {
  static constexpr float no_bias = 0;
  multiply_by_row(layout.panel_of(layer), false, inputs, outputs);
  kernels.add(outputs, {parameters + layer.biases, 0}, outputs, rows, layer.units);
  for (std::size_t r = 0; r < rows; ++r)
    kernels.activate(layer.activation, &no_bias, outputs.at(r, 0), 1, layer.units);
  clear_padding(kernels, outputs, rows, layer.units);
}

}  // namespace polytome::cpu
