#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backend/cpu/kernels.hpp"
#include "base/arithmetic.hpp"
#include "base/buffer.hpp"

namespace polytome::cpu {

/// Returns a stride of whole vectors. A long stride is an odd number of cache lines, so that a walk
/// down a column uses every cache set.
constexpr std::size_t padded_stride(std::size_t floats, std::size_t lanes) {
  if (floats <= 2 * line_floats) return align_up(floats, lanes);
  return (divide_up(floats, line_floats) | 1) * line_floats;
}

/// Owns the memory of a Block, with room for whole vectors in both directions.
class OwnedBlock {
 public:
  OwnedBlock() = default;
  OwnedBlock(std::size_t lines, std::size_t columns, std::size_t lanes) {
    reshape(lines, columns, lanes);
  }

  Block reshape(std::size_t lines, std::size_t columns, std::size_t lanes) {
    stride_ = padded_stride(columns, lanes);
    values_.resize(align_up(lines, lanes) * stride_);
    return block();
  }

  [[nodiscard]] Block block() { return {values_.data(), stride_}; }

 private:
  Buffer<float> values_;
  std::size_t stride_ = 0;
};

/// A panel holds one layer's weights for some of its inputs, as a matrix of its own.
struct Panel {
  std::size_t layer = 0;
  std::size_t units = 0;
  Span inputs;
  std::size_t offset = 0;  // The panel starts here in a packed vector.
  std::size_t stride = 0;
  bool by_unit = true;  // W is [unit][input] if this is set, and [input][unit] otherwise.
  /// If set, the panel uses the Dots kernel for any number of rows. With many inputs for each unit,
  /// adding across the lanes costs less than transposing the rows would.
  bool dots = false;

  [[nodiscard]] std::size_t unit_step() const { return by_unit ? stride : 1; }
  [[nodiscard]] std::size_t input_step() const { return by_unit ? 1 : stride; }
};

struct PackedLayer : Layer {
  std::size_t panel = 0;   // This is the index of the layer's first panel.
  std::size_t biases = 0;  // The biases start at this offset in a packed vector.
};

/// Places a network's parameters in a padded vector. Gradients and moments use the same layout, and
/// the padding stays zero in all of them.
class Layout {
 public:
  enum class Order {
    compact,  // W is stored by unit, unless padding a layer's few inputs would waste much.
    by_input  // W is stored by input, except for Dots, so one row sums exactly as a block does.
  };
  /// Says what the first layer reads. A sparse layer is stored by input, with its biases last.
  enum class Input {
    dense,
    embedded,
    sparse_padded,  // Lines are padded to whole vectors, as an update needs.
    sparse_tight    // A narrow layer is not padded.
  };

  /// Each layer is one panel, except that the first is cut into `slices` by its inputs.
  Layout(std::span<const Layer> layers, Order order, std::size_t lanes, std::size_t slices = 1,
         Input input = Input::dense);

  [[nodiscard]] bool sparse() const { return sparse_; }
  /// Returns roughly how many weights one row is multiplied by.
  [[nodiscard]] std::size_t work() const { return work_; }
  [[nodiscard]] const std::vector<PackedLayer>& layers() const { return layers_; }
  [[nodiscard]] const std::vector<Panel>& panels() const { return panels_; }
  [[nodiscard]] const Panel& panel_of(const PackedLayer& layer) const {
    return panels_[layer.panel];
  }
  [[nodiscard]] std::size_t slices() const { return panels_.size() - layers_.size() + 1; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t inputs() const { return layers_.front().inputs; }
  [[nodiscard]] std::size_t outputs() const { return layers_.back().units; }
  /// Returns the number of dense inputs plus the number of units in all the layers.
  [[nodiscard]] std::size_t breadth() const { return breadth_; }

  /// `pack` and `unpack` convert from and to the layout of Network::parameters.
  void pack(std::span<const float> plain, float* packed) const {
    for_each([&](std::size_t from, std::size_t to) { packed[to] = plain[from]; });
  }
  template <class T>
  void unpack(const T* packed, std::span<T> plain) const {
    for_each([&](std::size_t to, std::size_t from) { plain[to] = packed[from]; });
  }

 private:
  /// Calls visit(plain index, packed index) for every parameter.
  template <class Visit>
  void for_each(const Visit& visit) const {
    std::size_t plain = 0;
    for (const Panel& panel : panels_) {
      for (std::size_t k = 0; k < panel.inputs.count; ++k) {
        for (std::size_t u = 0; u < panel.units; ++u) {
          visit(plain++, panel.offset + u * panel.unit_step() + k * panel.input_step());
        }
      }
      const PackedLayer& layer = layers_[panel.layer];
      if (panel.inputs.first + panel.inputs.count < layer.inputs) continue;
      for (std::size_t u = 0; u < layer.units; ++u) visit(plain++, layer.biases + u);
    }
  }

  std::vector<PackedLayer> layers_;
  std::vector<Panel> panels_;
  bool sparse_;
  std::size_t work_ = 0;
  std::size_t size_ = 0;
  std::size_t breadth_ = 0;
};

inline constexpr std::size_t most_block_rows = 128;

/// Returns how many rows should go through the network together: few enough that their activations
/// stay in the L2 cache, but enough to repay reading the weights.
std::size_t block_rows(const Layout& layout);

/// Returns whether the rows fill at most half a vector, so that units should fill the lanes.
constexpr bool are_few(std::size_t rows, std::size_t lanes) { return 2 * rows <= lanes; }

/// Returns the cost of one row in multiplications. Outside the products, a value costs about 16.
inline std::size_t row_work(const Layout& layout) { return layout.work() + 16 * layout.breadth(); }

/// Work of fewer multiplications than this is done before other threads could wake.
inline constexpr std::size_t least_parallel_work = 400'000;

inline bool worth_parallelizing(const Layout& layout, std::size_t rows) {
  return rows * row_work(layout) >= least_parallel_work;
}

}  // namespace polytome::cpu
