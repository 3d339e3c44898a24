#pragma once

#include <vector>

#include "backend/cpu/layout.hpp"

namespace polytome::cpu {

inline constexpr std::size_t most_tile_units = 96;
inline constexpr std::size_t most_tile_inputs = 256;

/// A rectangle of one panel.
struct Tile {
  std::size_t panel = 0;
  Span units;
  Span inputs;  // within the panel
  std::size_t offset = 0;
  bool owns_biases = false;
  std::size_t lines = 0;  // The two counts, in the order of the panel.
  std::size_t columns = 0;
};

/// How a step's work on the weights is cut into tasks. With several slices, task i has slice i.
/// A sparse first layer has no tiles.
struct Tiling {
  explicit Tiling(const Layout& layout);

  std::vector<Tile> tiles;
  std::vector<Span> tasks;  // of tiles
};

/// Where a small batch meets a first layer that holds most of the weights, sharing a step by rows
/// would move those weights between cores every time. Sharing by slices of the features moves only
/// partial sums. Returns how many slices to use.
std::size_t choose_slices(std::span<const Layer> layers, std::size_t batch_size, std::size_t lanes);

}  // namespace polytome::cpu
