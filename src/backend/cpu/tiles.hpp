#pragma once

#include <vector>

#include "backend/cpu/layout.hpp"

namespace polytome::cpu {

inline constexpr std::size_t most_tile_units = 96;
inline constexpr std::size_t most_tile_inputs = 256;

/// A tile is a rectangle of one panel.
struct Tile {
  std::size_t panel = 0;
  Span units;
  Span inputs;  // These count from the panel's first input.
  std::size_t offset = 0;
  bool owns_biases = false;
  std::size_t lines = 0;  // `lines` and `columns` count units and inputs, in the panel's order.
  std::size_t columns = 0;
};

/// Cuts a step's work on the weights into tasks. With several slices, task i has slice i. A sparse
/// first layer has no tiles.
struct Tiling {
  explicit Tiling(const Layout& layout);

  std::vector<Tile> tiles;
  std::vector<Span> tasks;  // Each task is a run of tiles.
  /// This is true if the layers after a sliced one are large enough to divide among threads too.
  bool has_heavy_rest = false;
};

/// Returns how many slices to cut the first layer into, by its inputs. Threads that divide a step
/// by rows pass all of that layer's weights between their caches. Threads that divide it by slices
/// pass only partial sums, slices · rows · units of them, which are fewer for a small batch.
std::size_t slice_count(std::span<const Layer> layers, std::size_t batch_size);

}  // namespace polytome::cpu
