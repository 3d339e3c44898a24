#include "backend/cpu/forward.hpp"

#include <cmath>

#include "base/limits.hpp"

namespace polytome::cpu {

void gather_rows(const Kernels& kernels, const Matrix& features, const Scaling& scaling, Rows rows,
                 Span columns, Block out) {
  if (kernels.gather(features, scaling, rows, columns, out)) return;
  bool in_range = !scaling.fills.empty();
  for (std::size_t r = 0; r < rows.size() && in_range; ++r) {
    for (std::size_t j = 0; j < columns.count; ++j) {
      float& value = out[r][j];
      if (std::isnan(value)) value = scaling.fills[columns.first + j];
      in_range &= std::abs(value) <= static_cast<float>(limits::magnitude);
    }
  }
  if (!in_range) refuse_rows(features, rows, scaling);
}

void gather_and_weigh(const Kernels& kernels, const Panel& panel, const float* parameters,
                      const Gathering& from, Block by_row, bool keeps, Block sums, bool add) {
  const std::size_t piece = dot_piece(panel.inputs.count);
  for (std::size_t k = 0; k < panel.inputs.count; k += piece) {
    const Span columns{panel.inputs.first + k, std::min(piece, panel.inputs.count - k)};
    const Block inputs = by_row.at(0, keeps ? k : 0);
    gather_rows(kernels, from.features, from.scaling, from.rows, columns, inputs);
    clear_padding(kernels, inputs, from.rows.size(), columns.count);
    const auto upcoming = [&](const auto* values) {
      return Upcoming{reinterpret_cast<const char*>(values + columns.first), from.features.columns,
                      sizeof *values, from.upcoming};
    };
    kernels.dots({inputs,
                  {parameters + panel.offset + k, panel.stride},
                  sums,
                  from.rows.size(),
                  panel.units,
                  columns.count,
                  add || k > 0,
                  std::visit(upcoming, from.features.values)});
  }
}

void multiply_by_row(const Kernels& kernels, const Panel& panel, const float* parameters,
                     bool backward, ConstBlock in, Block out, std::size_t rows) {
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

void forward_layer_by_row(const Kernels& kernels, const Layout& layout, const PackedLayer& layer,
                          const float* parameters, ConstBlock inputs, Block outputs,
                          std::size_t rows) {
  static constexpr float no_bias = 0;
  multiply_by_row(kernels, layout.panel_of(layer), parameters, false, inputs, outputs, rows);
  kernels.add(outputs, {parameters + layer.biases, 0}, outputs, rows, layer.units);
  for (std::size_t r = 0; r < rows; ++r)
    kernels.activate(layer.activation, &no_bias, outputs.at(r, 0), 1, layer.units);
}

}  // namespace polytome::cpu
