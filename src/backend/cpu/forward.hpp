// The forward pass, which training and prediction share.
#pragma once

#include "backend/cpu/gather.hpp"
#include "backend/cpu/layout.hpp"

namespace polytome::cpu {

/// Takes one block of rows through a network. The first layer's sums come from one of the `weigh`
/// functions, whichever suits the form of its inputs, and `finish` does the rest. A few dense rows
/// go through `run_by_row` instead.
///
/// The caller owns the activations: outputs_of(l) returns the block for layer l's. Before a layer
/// reads its inputs, drop(l, inputs) may apply dropout to them.
struct Forward {
  /// Sets sums[unit][row] = Σ W · inputs. The inputs are laid out [input][row] or, for a panel that
  /// uses Dots, [row][input].
  void weigh(const Panel& panel, ConstBlock inputs, Block sums, bool add = false) const;

  /// Gathers rows and multiplies them by a panel that uses Dots, some columns at a time. If `keeps`
  /// is set, `by_row` gets all the columns; otherwise it needs room for only one piece.
  void gather_and_weigh(const Panel& panel, const Dataset& data, Rows batch, Rows upcoming,
                        Block by_row, bool keeps, Block sums, bool add = false) const;

  /// Multiplies sparse rows by the first layer's weights, using by_row[row][unit] as scratch.
  void weigh_sparse(const SparseMatrix& inputs, Rows batch, Block by_row, Block sums) const;

  /// Runs the first `depth` layers on [unit][row] blocks, from the sums in outputs_of(0).
  template <class OutputsOf, class Drop>
  void finish(std::size_t depth, const OutputsOf& outputs_of, const Drop& drop) const {
    Block inputs;
    for (std::size_t l = 0; l < depth; ++l) {
      const PackedLayer& layer = layout.layers()[l];
      const Block outputs = outputs_of(l);
      if (l > 0) {
        drop(l, inputs);
        weigh(layout.panel_of(layer), inputs, outputs);
      }
      kernels.activate(layer.activation, parameters + layer.biases, outputs, layer.units, rows);
      inputs = outputs;
    }
  }

  /// Runs the first `depth` layers on blocks laid out [row][unit], and returns the last outputs.
  template <class OutputsOf, class Drop>
  [[nodiscard]] Block run_by_row(std::size_t depth, Block inputs, const OutputsOf& outputs_of,
                                 const Drop& drop) const {
    for (std::size_t l = 0; l < depth; ++l) {
      const Block outputs = outputs_of(l);
      drop(l, inputs);
      run_layer_by_row(layout.layers()[l], inputs, outputs);
      inputs = outputs;
    }
    return inputs;
  }

  /// out = in · W or, going `backward`, out = in · Wᵀ. Both blocks are laid out by row.
  void multiply_by_row(const Panel& panel, bool backward, ConstBlock in, Block out) const;
  void run_layer_by_row(const PackedLayer& layer, ConstBlock inputs, Block outputs) const;

  const Kernels& kernels;
  const Layout& layout;
  const float* parameters;
  std::size_t rows;
};

}  // namespace polytome::cpu
