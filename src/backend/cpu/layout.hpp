#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backend/cpu/kernels.hpp"
#include "base/arithmetic.hpp"
#include "base/buffer.hpp"

namespace polytome::cpu {

/// A stride of whole vectors. Longer ones are an odd number of cache lines, so that a walk down a
/// column uses every cache set.
constexpr std::size_t padded_stride(std::size_t floats, std::size_t lanes) {
  if (floats <= 2 * line_floats) return align_up(floats, lanes);
  return (divide_up(floats, line_floats) | 1) * line_floats;
}

/// A Block that owns its memory, with room for whole vectors in both directions.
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

/// One layer's weights for some of its inputs, as a matrix of its own.
struct Panel {
  std::size_t layer = 0;
  std::size_t units = 0;
  Span inputs;
  std::size_t offset = 0;  // into a packed vector
  std::size_t stride = 0;
  bool by_unit = true;  // W as [unit][input], or else as [input][unit].
  /// Its sums are Dots for any number of rows. With many inputs for each unit, adding across the
  /// lanes costs less than transposing the rows would.
  bool dots = false;

  [[nodiscard]] std::size_t unit_step() const { return by_unit ? stride : 1; }
  [[nodiscard]] std::size_t input_step() const { return by_unit ? 1 : stride; }
};

struct PackedLayer : Layer {
  std::size_t panel = 0;   // the index of its first panel
  std::size_t biases = 0;  // an offset into a packed vector
};

/// Where a network's parameters lie in a padded vector. Gradients and moments share the layout,
/// and the padding stays zero in all of them.
class Layout {
 public:
  enum class Order {
    compact,  // By unit, except where a layer has so few inputs that padding them would waste much.
    by_input  // Except for Dots. Single rows then get the sums of a block, in the same order.
  };
  /// What the first layer reads. With sparse inputs it lies by input, and its biases are one more
  /// line.
  enum class Input {
    dense,
    embedded,
    sparse_padded,  // to whole vectors, as an update needs
    sparse_tight    // A narrow layer is not padded.
  };

  /// Each layer is one panel, except that the first is cut into `slices` by its inputs.
  Layout(std::span<const Layer> layers, Order order, std::size_t lanes, std::size_t slices = 1,
         Input input = Input::dense);

  [[nodiscard]] bool sparse() const { return sparse_; }
  /// Roughly how many weights a row meets.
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
  /// The dense inputs and all the units, summed.
  [[nodiscard]] std::size_t breadth() const { return breadth_; }

  /// From and to the layout of Network::parameters.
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

/// How many rows should go through the network together: few enough that their activations stay in
/// the L2 cache, but enough to repay reading the weights.
std::size_t block_rows(const Layout& layout);

/// Whether so few rows would fill a vector that units should go across the lanes instead.
constexpr bool are_few(std::size_t rows, std::size_t lanes) { return 2 * rows <= lanes; }

/// Returns the cost of one row in multiplications. Outside the products, a value costs about 16.
inline std::size_t row_work(const Layout& layout) { return layout.work() + 16 * layout.breadth(); }

/// Work of fewer multiplications than this is done before other threads could wake.
inline constexpr std::size_t least_parallel_work = 400'000;

inline bool worth_parallelizing(const Layout& layout, std::size_t rows) {
  return rows * row_work(layout) >= least_parallel_work;
}

}  // namespace polytome::cpu
