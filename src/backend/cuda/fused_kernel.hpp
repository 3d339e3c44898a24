// The fused kernel takes many training steps of a small network, whose separate kernels would each
// take longer to launch than to run.
//
// A step has the same two phases as on the CPU. First, each thread block takes a few rows forward
// and backward in shared memory, and leaves every layer's inputs and deltas in the device's memory.
// Then each block finds the gradient of a tile of weights from those, and updates the tile.
#pragma once

#include "backend/cuda/block_product.hpp"
#include "backend/cuda/stages.hpp"

// Offsets within a row or a small matrix are ints, which a GPU multiplies faster.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace polytome::cuda {

/// A job describes the steps that one network takes in a launch.
struct alignas(16) FusedJob {
  static constexpr int most_layers = 8;
  static constexpr int tile = 32;  // A tile of weights has this many rows and columns.

  static constexpr int tiles_for(int count) { return (count + tile - 1) / tile; }

  [[nodiscard]] constexpr bool has_gains(const LayerView& layer) const {
    return layer.index == 0 && embedding.gains != nullptr;
  }

  /// A task of the second phase is one tile. With gains it is a whole row of tiles, since a gain's
  /// gradient is a sum over all units.
  [[nodiscard]] constexpr int tile_tasks(const LayerView& layer) const {
    return tiles_for(layer.inputs + 1) * (has_gains(layer) ? 1 : tiles_for(layer.units));
  }
  [[nodiscard]] constexpr int tile_tasks() const {
    int count = 0;
    for (int l = 0; l < layer_count; ++l) count += tile_tasks(layers[l]);
    return count;
  }

  std::array<LayerView, most_layers> layers;
  int layer_count;
  bool is_softmax;
  EmbeddingView embedding;
  TallyView tally;
  const Batch* batches;
  int steps;
  int rows_per_block;     // It is a power of two, from 4 up.
  unsigned arrivals = 0;  // See BlockGroup.
};

/// A launch trains several networks concurrently, each on its own thread blocks.
struct FusedLaunch {
  static constexpr int most_jobs = 32;

  std::array<FusedJob*, most_jobs> jobs;
  std::array<int, most_jobs + 1> first_blocks;  // The entry after the last job is the total.
  int job_count;
  int threads;
  std::size_t shared_bytes;
};

/// Runs one thread block's part of a FusedJob.
class FusedSteps {
 public:
  /// Returns the bytes of shared memory that a block needs.
  static std::size_t shared_bytes(const FusedJob& job, int threads) {
    std::size_t row = 2 * pitch(job.layers.at(job.layer_count - 1).width);
    for (int l = 0; l < job.layer_count; ++l) row += pitch(job.layers.at(l).height);
    return sizeof(Shared) +
           (PartialSums::floats_for(threads) + job.rows_per_block * row) * sizeof(float);
  }

  POLYTOME_FORMULA FusedSteps(ThreadBlock block, std::byte* shared_memory)
      : block_(block),
        shared_(*reinterpret_cast<Shared*>(shared_memory)),
        job_(shared_.job),
        batch_(shared_.batch),
        room_(reinterpret_cast<float*>(shared_memory + sizeof(Shared))),
        row_memory_(room_ + PartialSums::floats_for(block.threads)) {}

  POLYTOME_FORMULA void run(const FusedJob& job, BlockGroup& group) {
    copy(job, shared_.job);
    fill_ones();
    const int tile_tasks = job_.tile_tasks();
    const int row_bits = bits_for(job_.rows_per_block);
    for (int step = 0; step < job_.steps; ++step) {
      copy(job_.batches[step], shared_.batch);
      // Rows are taken in fours. Those past the batch's end get deltas of zero.
      const int rows = (batch_.count + 3) / 4 * 4;
      group.for_each(((rows - 1) >> row_bits) + 1, [&](int task) {
        const int first = task << row_bits;
        run_rows(first, min(job_.rows_per_block, rows - first));
      });
      group.for_each(tile_tasks, [&](int task) { run_tiles(task, rows); });
    }
  }

 private:
  static constexpr int tile = FusedJob::tile;

  struct Shared {
    FusedJob job;
    Batch batch;
    // A tile has one sum per input and four units. `gain_slopes` accumulates along a row of tiles.
    std::array<std::array<float, tile / 4 + 1>, tile> squares, gain_slopes;
  };

  /// Rows in shared memory are padded, so that one column of several rows spans several banks.
  static constexpr int pitch(int columns) { return columns + 4; }

  template <class T>
  POLYTOME_FORMULA void copy(const T& from, T& to) const {
    block_.for_each(sizeof(T) / 4, [&](int word) {
      std::memcpy(__builtin_assume_aligned(reinterpret_cast<std::byte*>(&to) + 4 * word, 4),
                  __builtin_assume_aligned(reinterpret_cast<const std::byte*>(&from) + 4 * word, 4),
                  4);
    });
  }

  /// Returns the block's rows of the next layer's inputs, given those of `layer`. The last layer's
  /// inputs are followed by the logits, and those by their deltas.
  [[nodiscard]] POLYTOME_FORMULA float* after(float* inputs, const LayerView& layer) const {
    return inputs + job_.rows_per_block * pitch(layer.height);
  }

  /// Calls body(r, j) for each cell of a matrix.
  template <class Body>
  POLYTOME_FORMULA void for_each_cell(int rows, int columns, const Body& body) const {
    const int bits = bits_for(columns);
    block_.for_each(rows << bits, [&](int cell) {
      if (const int j = cell & ((1 << bits) - 1); j < columns) body(cell >> bits, j);
    });
  }

  /// Sets the padding of the rows in shared memory, which no later loop writes.
  POLYTOME_FORMULA void fill_ones() const {
    float* inputs = row_memory_;
    for (int l = 0; l < job_.layer_count; inputs = after(inputs, job_.layers[l++])) {
      const LayerView& layer = job_.layers[l];
      for_each_cell(job_.rows_per_block, layer.height - layer.inputs, [&](int r, int j) {
        inputs[r * pitch(layer.height) + layer.inputs + j] = select(j == 0, 1, 0);
      });
    }
    const int output_floats =
        2 * job_.rows_per_block * pitch(job_.layers[job_.layer_count - 1].width);
    block_.for_each(output_floats, [&](int i) { inputs[i] = 0; });
  }

  /// Calls finish(r, j, sum) for each cell of the product of the block's rows with the weights, or
  /// with their transpose.
  template <bool transposed, class Finish>
  POLYTOME_FORMULA void weigh(Factor<false> values, int rows, const LayerView& layer,
                              const Finish& finish) const {
    const int columns = transposed ? layer.inputs : layer.units;
    const int slab = 16 * block_.threads >> bits_for(rows);
    for (int first = 0; first < columns; first += slab) {
      const int count = min(slab, columns - first);
      const Factor<transposed> weights{layer.weights + first * (transposed ? layer.stride : 1),
                                       layer.stride};
      const PartialSums sums = multiply(block_, values, weights, rows, (count + 3) / 4 * 4,
                                        transposed ? layer.width : layer.height, room_);
      for_each_cell(rows, count, [&](int r, int j) { finish(r, first + j, sums.at(r, j)); });
    }
  }

  static POLYTOME_FORMULA float& input_at(const LayerView& layer, int row, int j) {
    return static_cast<float*>(layer.input_values)[row * layer.input_stride + j];
  }
  static POLYTOME_FORMULA float& delta_at(const LayerView& layer, int row, int j) {
    return static_cast<float*>(layer.deltas)[row * layer.stride + j];
  }

  /// Runs the forward and backward pass for `rows` rows of the batch, starting at `first`.
  POLYTOME_FORMULA void run_rows(int first, int rows) const {
    gather(first, rows);
    float* last_inputs = forward(first, rows);
    const LayerView& last = job_.layers[job_.layer_count - 1];
    const float* logits = after(last_inputs, last);
    float* deltas = after(last_inputs, last) + job_.rows_per_block * pitch(last.width);
    block_.for_each_by_warp(rows, [&](int r) {
      const int at = r * pitch(last.width);
      const bool is_padding = first + r >= batch_.count;
      if (!is_padding)
        score_row(batch_, first + r, job_.is_softmax, last.units, logits + at, deltas + at,
                  job_.tally);
      for (int j = Warp::lane(); j < last.units; j += Warp::lanes) {
        if (is_padding) deltas[at + j] = 0;
        delta_at(last, first + r, j) = deltas[at + j];
      }
    });
    backward(first, rows, last_inputs, {deltas, pitch(last.width)});
  }

  POLYTOME_FORMULA void gather(int first, int rows) const {
    const LayerView& layer = job_.layers[0];
    const Dropout dropout(batch_, layer);
    for_each_cell(rows / 4, layer.inputs, [&](int four, int j) {
      const int r = 4 * four;
      const auto x = gather_input<4>(batch_, job_.embedding, dropout, first + r, j, job_.tally);
      for (int i = 0; i < 4; ++i)
        input_at(layer, first + r + i, j) = row_memory_[(r + i) * pitch(layer.height) + j] = x[i];
    });
  }

  /// Returns the last layer's inputs.
  [[nodiscard]] POLYTOME_FORMULA float* forward(int first, int rows) const {
    float* inputs = row_memory_;
    for (int l = 0;; ++l) {
      const LayerView& layer = job_.layers[l];
      const bool is_last = l + 1 == job_.layer_count;
      const LayerView& next = job_.layers[is_last ? l : l + 1];
      const Dropout dropout(batch_, next);
      float* outputs = after(inputs, layer);
      const int stride = pitch(is_last ? layer.width : next.height);
      weigh<false>({inputs, pitch(layer.height)}, rows, layer, [&](int r, int j, float z) {
        if (!is_last) {
          input_at(next, first + r, j) = z = with_formula(layer.activation, [&](auto formula) {
            return activated(formula, dropout, first + r, j, z);
          });
        }
        outputs[r * stride + j] = z;
      });
      if (is_last) return inputs;
      inputs = outputs;
    }
  }

  /// The backward pass overwrites each layer's inputs with the deltas of the layer before it.
  POLYTOME_FORMULA void backward(int first, int rows, float* inputs, Factor<false> deltas) const {
    for (int l = job_.layer_count - 1; l > 0; --l) {
      const LayerView& layer = job_.layers[l];
      const LayerView& earlier = job_.layers[l - 1];
      const Dropout dropout(batch_, layer);
      weigh<true>(deltas, rows, layer, [&](int r, int j, float delta) {
        float& value = inputs[r * pitch(layer.height) + j];
        delta *= with_formula(earlier.activation, [&](auto formula) {
          return activated_slope(formula, dropout, first + r, j, value);
        });
        delta_at(earlier, first + r, j) = value = delta;
      });
      deltas = {inputs, pitch(layer.height)};
      inputs -= job_.rows_per_block * pitch(earlier.height);
    }
  }

  /// Runs one task of the second phase, which updates the weights.
  POLYTOME_FORMULA void run_tiles(int task, int rows) const {
    int l = 0;
    while (task >= job_.tile_tasks(job_.layers[l])) task -= job_.tile_tasks(job_.layers[l++]);
    const LayerView& layer = job_.layers[l];
    const int across = FusedJob::tiles_for(layer.units);
    const int tiles = job_.has_gains(layer) ? across : 1;
    for (int index = task * tiles; index < (task + 1) * tiles; ++index) {
      const int down = index / across;
      update_tile(layer, index, down * tile, (index - down * across) * tile, rows);
    }
  }

  POLYTOME_FORMULA void update_tile(const LayerView& layer, int index, int first_input,
                                    int first_unit, int rows) const {
    const Factor<true> inputs{&input_at(layer, 0, first_input), layer.input_stride};
    const Factor<false> deltas{&delta_at(layer, 0, first_unit), layer.stride};
    const int height = min(+tile, layer.inputs + 1 - first_input);
    const int quads = (min(+tile, layer.units - first_unit) + 3) / 4;
    const PartialSums gradient =
        multiply(block_, inputs, deltas, (height + 3) / 4 * 4, 4 * quads, rows, room_);
    for_each_cell(height, quads, [&](int i, int quad) {
      const UpdatedWeights updated = update_weights(
          batch_, layer, first_input + i, first_unit + 4 * quad, gradient.quad_at(i, 4 * quad));
      float& slope = shared_.gain_slopes[i][quad];
      slope = updated.gain_slope + (first_unit > 0 && job_.has_gains(layer) ? slope : 0);
      shared_.squares[i][quad] = updated.squares;
    });
    const bool ends_gains = job_.has_gains(layer) && first_unit + tile >= layer.units;
    if (layer.penalties == nullptr && !ends_gains) return;
    block_.for_each(height, [&](int i) {
      const auto sum_of = [](const auto& terms, int count) {
        float sum = 0;
        for (int k = 0; k < count; ++k) sum += terms[k];
        return sum;
      };
      if (layer.penalties != nullptr)
        add_penalty(batch_, layer, index * tile + i, sum_of(shared_.squares[i], quads));
      if (ends_gains && first_input + i < layer.inputs) {
        update_gain(batch_, job_.embedding, first_input + i,
                    sum_of(shared_.gain_slopes[i], first_unit > 0 ? tile / 4 : quads));
      }
    });
  }

  ThreadBlock block_;
  Shared& shared_;
  const FusedJob& job_;
  const Batch& batch_;
  float* room_;        // It holds a product's partial sums.
  float* row_memory_;  // It holds the block's rows of each layer's inputs in turn.
};

}  // namespace polytome::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
