#include "backend/cpu/tiles.hpp"

#include <algorithm>

namespace polytome::cpu {
namespace {

void add_tiles(const Layout& layout, std::size_t index, std::size_t most_inputs,
               std::vector<Tile>& tiles) {
  const Panel& panel = layout.panels()[index];
  const std::size_t piece = even_piece(panel.inputs.count, most_inputs, line_floats);
  for (std::size_t k = 0; k < panel.inputs.count; k += piece) {
    for (std::size_t u = 0; u < panel.units; u += most_tile_units) {
      const Span units{u, std::min(most_tile_units, panel.units - u)};
      const Span inputs{k, std::min(piece, panel.inputs.count - k)};
      tiles.push_back({.panel = index,
                       .units = units,
                       .inputs = inputs,
                       .offset = panel.offset + u * panel.unit_step() + k * panel.input_step(),
                       .owns_biases = panel.inputs.first + k == 0,
                       .lines = panel.by_unit ? units.count : inputs.count,
                       .columns = panel.by_unit ? inputs.count : units.count});
    }
  }
}

}  // namespace

Tiling::Tiling(const Layout& layout) {
  const std::size_t slices = layout.slices();
  for (std::size_t p = slices == 1 && !layout.sparse() ? 0 : slices; p < layout.panels().size();
       ++p) {
    add_tiles(layout, p, most_tile_inputs / 2, tiles);
  }
  if (slices == 1) {
    for (std::size_t t = 0; t < tiles.size(); ++t) tasks.push_back({t, 1});
    return;
  }
  // The first task is the calling thread's, which runs the later layers and so updates them too.
  for (std::size_t s = 0; s < slices; ++s) {
    const std::size_t first = s == 0 ? 0 : tiles.size();
    add_tiles(layout, s, most_tile_inputs, tiles);
    tasks.push_back({first, tiles.size() - first});
  }
}

std::size_t choose_slices(std::span<const Layer> layers, std::size_t batch_size,
                          std::size_t lanes) {
  const Layout whole(layers, Layout::Order::compact, lanes);
  const Layer& first = layers.front();
  const bool suits = worth_parallelizing(whole, batch_size) && batch_size <= 64 &&
                     first.inputs >= std::max<std::size_t>(4 * batch_size, 64) &&
                     4 * first.units * first.inputs >= 3 * whole.size();
  // More slices occupy more cores, but each adds a block of partial sums to pass on.
  const std::size_t pairs = std::min({divide_up(first.inputs * first.units, 40'000),
                                      divide_up(first.inputs, 256), std::size_t{8}});
  return suits ? 2 * pairs : 1;
}

}  // namespace polytome::cpu
