#include "backend/cpu/tiles.hpp"

#include <algorithm>

namespace polytome::cpu {
namespace {

/// A task on fewer weights than this takes less time than handing it to another thread.
constexpr std::size_t least_task_weights = 8'000;

/// Returns whether the layers after the first have too much work to leave to one thread.
template <class Layers>
bool is_rest_heavy(const Layers& layers) {
  std::size_t rest = 0;
  for (const Layer& layer : std::span(layers).subspan(1)) rest += layer.inputs * layer.units;
  return 3 * rest > layers[0].inputs * layers[0].units;
}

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
  std::vector<Tile> rest;
  for (std::size_t p = slices == 1 && !layout.sparse() ? 0 : slices; p < layout.panels().size();
       ++p)
    add_tiles(layout, p, most_tile_inputs / 2, rest);
  if (slices == 1) {
    tiles = std::move(rest);
    for (std::size_t t = 0; t < tiles.size(); ++t) tasks.push_back({t, 1});
    return;
  }
  has_heavy_rest = is_rest_heavy(layout.layers());
  // Task 0 is the calling thread's. If that thread alone runs the later layers, it updates them.
  const std::size_t owners = has_heavy_rest ? slices : 1;
  for (std::size_t s = 0; s < slices; ++s) {
    const std::size_t first = tiles.size();
    for (std::size_t t = s; s < owners && t < rest.size(); t += owners) tiles.push_back(rest[t]);
    add_tiles(layout, s, most_tile_inputs, tiles);
    tasks.push_back({first, tiles.size() - first});
  }
}

std::size_t slice_count(std::span<const Layer> layers, std::size_t batch_size) {
  const Layer& first = layers.front();
  const std::size_t weights = first.inputs * first.units;
  // Dividing the later layers too costs a third barrier in each step, which takes more to repay.
  const std::size_t least_weights = (is_rest_heavy(layers) ? 8 : 1) * least_task_weights;
  if (are_few(batch_size, line_floats) || batch_size > most_block_rows || weights < least_weights)
    return 1;
  // The partial sums are at most half as many as the weights, and a slice has about 128 inputs or
  // more. The count is even, so that two threads get equal parts.
  const std::size_t pairs = std::min({first.inputs / (4 * batch_size), divide_up(first.inputs, 256),
                                      divide_up(weights, 5 * least_task_weights), 8UZ});
  return std::max(2 * pairs, 1UZ);
}

}  // namespace polytome::cpu
