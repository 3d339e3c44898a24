// This back end trains on the CPU.
//
// A step has two parallel phases. First, blocks of rows go forward and backward and fill a tape.
// Then each tile of weights gets its gradient from the tape and is updated while that gradient is
// in cache. No sum crosses two tasks, so the number of threads changes no bit. Where the first
// layer is cut into slices, their partial sums come first and are added in order.
//
// More rows than a tape should hold are cut into a fixed number of shards. Each sums its own
// gradient, and the shards are added in order.
#include <algorithm>
#include <array>

#include "backend/backend.hpp"
#include "backend/cpu/pass.hpp"
#include "backend/cpu/second_moments.hpp"
#include "backend/cpu/sparse_linear.hpp"
#include "backend/cpu/sparse_update.hpp"
#include "backend/cpu/tiles.hpp"
#include "base/fail.hpp"
#include "base/parallel_trial.hpp"

namespace polytome::cpu {
namespace {

constexpr std::size_t most_tape_floats = std::size_t{2} << 20;
constexpr std::size_t most_shard_floats = std::size_t{2} << 20;

Layout layout_for(std::span<const Layer> layers, std::size_t batch_size, InputForm form,
                  bool embeds, std::size_t lanes) {
  constexpr auto order = Layout::Order::compact;
  if (embeds) return {layers, order, lanes, 1, Layout::Input::embedded};
  if (form == InputForm::dense) return {layers, order, lanes, slice_count(layers, batch_size)};
  if (batch_size > 0 && layers[0].dropout > 0) {
    fail<UsageError>("dropout on the inputs needs dense features");
  }
  return {layers, order, lanes, 1,
          batch_size > 0 ? Layout::Input::sparse_padded : Layout::Input::sparse_tight};
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(std::span<const Layer> layers, Head head, std::size_t batch_size, ThreadPool& pool,
             InputForm form, const Embedding& embedding)
      : kernels_(kernels()),
        layout_(layout_for(layers, batch_size, form, !embedding.empty(), kernels_.lanes)),
        head_(head),
        pool_(pool),
        block_rows_(block_rows(layout_)),
        tiling_(layout_),
        tile_penalties_(tiling_.tiles.size()),
        shard_scores_(std::clamp<std::size_t>(most_shard_floats / layout_.size(), 4, 64)) {
    vector(Vector::parameters).resize(layout_.size());
    if (!embedding.empty()) gains_.emplace(kernels_, embedding, layers[0]);
    workers_.reserve(pool.size());
    for (std::size_t w = 0; w < pool.size(); ++w) {
      workers_.push_back({Pass(kernels_, layout_, head,
                               std::max(block_rows_, layout_.slices() == 1 ? 0 : batch_size),
                               gains_ ? &*gains_ : nullptr),
                          Tape(layout_, block_rows_, kernels_.lanes),
                          OwnedBlock(most_tile_units + 1, most_tile_inputs, kernels_.lanes)});
    }
    if (batch_size == 0) return;
    vector(Vector::first_moments).resize(layout_.size());
    vector(Vector::second_moments).resize(layout_.size());
    const std::size_t tape_floats = 2 * batch_size * layout_.breadth();
    if (layout_.sparse()) {
      const SparseUpdate::Vectors vectors{vectors_[0].data(), vectors_[1].data(),
                                          vectors_[2].data()};
      sparse_update_.emplace(kernels_, layout_, vectors, batch_size, form == InputForm::lazy, pool);
    }
    if (layout_.sparse() || tape_floats <= std::max(most_tape_floats, 4 * layout_.size())) {
      by_row_ = are_few(batch_size, kernels_.lanes) && layout_.slices() == 1 && !layout_.sparse() &&
                !gains_;
      batch_tape_.emplace(layout_, batch_size, kernels_.lanes, by_row_);
      while (layout_.slices() > 1 && slice_sums_.size() < layout_.slices()) {
        slice_sums_.emplace_back(layers[0].units, batch_size, kernels_.lanes);
      }
    } else {
      shard_gradients_.resize(shard_scores_.size() * layout_.size());
    }
  }

  void write(Vector which, std::span<const float> values) override {
    settle();
    layout_.pack(values, vector(which).data());
  }

  void read(Vector which, std::span<float> values) override {
    settle();
    layout_.unpack<float>(vector(which).data(), values);
  }

  void archive_state(Archive& archive) override {
    std::size_t count = 0;
    for (const Layer& layer : layout_.layers()) count += (layer.inputs + 1) * layer.units;
    std::vector<float> plain(count);
    for (std::size_t v = 0; v < vectors_.size(); ++v) {
      layout_.unpack<float>(vectors_.at(v).data(), plain);
      archive(vector_names.at(v), plain);
      if (archive.restores()) layout_.pack(plain, vectors_.at(v).data());
    }
    if (sparse_update_) sparse_update_->archive_state(archive);
    if (gains_) gains_->archive_state(archive);
  }

  std::span<float> gains() override { return gains_ ? gains_->values() : std::span<float>(); }

  void step(const Dataset& data, const Step& step) override {
    const auto take = [&](bool parallel) {
      Score score = backpropagate(data, step, parallel);
      update_tiles(step, parallel, [&](const Tile& tile, Block weights, float* biases) {
        find_gradient(step, tile, weights, biases);
      });
      if (!sparse_update_) return score;
      score.loss += sparse_update_->finish(step.rule_of(0), batch_tape_->deltas(0),
                                           step.batch.size(), parallel) /
                    step.loss_factor;
      return score;
    };
    record(step, on_best_threads(step, take));
  }

  std::span<float> begin_step(const Dataset& data, const Step& step) override {
    step_sums_.resize(layout_.size() + 2);
    for (const PackedLayer& layer : layout_.layers())
      std::fill_n(&step_sums_[layer.biases], layer.units, 0.0F);
    const auto find = [&](std::size_t index, std::size_t /*worker*/) {
      const Tile& tile = tiling_.tiles[index];
      find_gradient(step, tile, summed_weights(tile), summed_biases(tile));
    };
    const Score score = on_best_threads(step, [&](bool parallel) {
      const Score own = backpropagate(data, step, parallel);
      pool_.run(tiling_.tiles.size(), find, parallel);
      return own;
    });
    step_sums_[layout_.size()] = static_cast<float>(score.loss);
    step_sums_[layout_.size() + 1] = static_cast<float>(score.right);
    return step_sums_.span();
  }

  void finish_step(const Step& step) override {
    update_tiles(step, worth_parallelizing(layout_, 16),
                 [&](const Tile& tile, Block& weights, float* biases) {
                   weights = summed_weights(tile);
                   if (tile.owns_biases) std::copy_n(summed_biases(tile), tile.units.count, biases);
                 });
    record(step, {step_sums_[layout_.size()], step_sums_[layout_.size() + 1]});
  }

  Score running_score() override { return running_score_; }
  void set_running_score(Score score) override { running_score_ = score; }

  Score differentiate(const Dataset& data, Rows rows, Derivative derivative,
                      std::span<double> out) override {
    gradient_sum_.resize(layout_.size());
    if (layout_.sparse()) return sparse_gradient(data, rows, out);
    shard_gradients_.resize(shard_scores_.size() * layout_.size());
    const Score score = run_shards(data, rows, derivative, 1, std::nullopt);
    const std::size_t piece = even_piece(layout_.size(), 16384);
    pool_.run(divide_up(layout_.size(), piece), [&](std::size_t task, std::size_t /*worker*/) {
      const std::size_t first = task * piece;
      sum_shards(first, std::min(piece, layout_.size() - first), &gradient_sum_[first]);
    });
    layout_.unpack<double>(gradient_sum_.data(), out);
    return score;
  }

  Score score(const Dataset& data, Rows rows) override {
    settle();
    return run_shards(data, rows, std::nullopt, 1, std::nullopt);
  }

  void logits(const Dataset& data, Rows rows, std::span<float> out) override {
    outputs(data, rows, false, out);
  }

  void probabilities(const Dataset& data, Rows rows, std::span<float> out) override {
    outputs(data, rows, true, out);
  }

  void second_moments(const Dataset& data, Rows rows, std::span<const float> weights,
                      std::span<const float> column_scales, std::span<float> out) override {
    cpu::second_moments(kernels_, pool_, data, rows, weights, column_scales, out);
  }

 private:
  struct Worker {
    Pass pass;
    Tape tape;
    OwnedBlock tile_gradient;  // [unit][input], and a last line holds the biases.
  };

  static Rows slice(Rows rows, std::size_t first, std::size_t most) {
    return first < rows.size() ? rows.subspan(first, std::min(most, rows.size() - first)) : Rows();
  }

  Buffer<float>& vector(Vector which) { return vectors_[std::to_underlying(which)]; }
  float* parameters() { return vector(Vector::parameters).data(); }

  void settle() {
    if (sparse_update_) sparse_update_->settle();
  }

  Score sparse_gradient(const Dataset& data, Rows rows, std::span<double> out) {
    SparseLinear loss(data, rows, layout_.layers()[0], head_, pool_);
    const Score score = loss.evaluate(parameters());
    loss.for_each_band([&](std::size_t /*band*/, Span lines, Block product) {
      std::copy_n(product.data, lines.count * loss.stride(),
                  &gradient_sum_[lines.first * loss.stride()]);
    });
    layout_.unpack<double>(gradient_sum_.data(), out);
    return score;
  }

  void outputs(const Dataset& data, Rows rows, bool as_probabilities, std::span<float> out) {
    settle();
    const auto run_block = [&](std::size_t block, std::size_t worker) {
      const std::size_t first = block * block_rows_;
      Worker& mine = workers_[worker];
      const Pass::Job job{data, parameters(), slice(rows, first, block_rows_), mine.tape};
      mine.pass.forward(job);
      mine.pass.outputs(job, as_probabilities, &out[first * layout_.outputs()]);
    };
    pool_.run(divide_up(rows.size(), block_rows_), run_block,
              worth_parallelizing(layout_, rows.size()));
  }

  [[nodiscard]] bool uses_tape(const Step& step) const {
    return batch_tape_ && !step.batch.empty();
  }

  /// Calls job(parallel), on several threads where they have proved faster than one.
  template <class Job>
  Score on_best_threads(const Step& step, const Job& job) {
    const FlushSubnormals flush;
    if (!uses_tape(step)) return job(true);
    return pool_.size() > 1 && worth_parallelizing(layout_, step.batch.size()) ? trial_.run(job)
                                                                               : job(false);
  }

  void record(const Step& step, Score score) {
    score.loss += std::ranges::fold_left(tile_penalties_, 0.0, std::plus()) / step.loss_factor;
    running_score_ += score;
  }

  /// Scores the batch, and leaves on the tape or in the shards what find_gradient needs.
  Score backpropagate(const Dataset& data, const Step& step, bool parallel) {
    if (!uses_tape(step))
      return run_shards(data, step.batch, Derivative::gradient, step.loss_factor, step.dropout_key);
    if (sparse_update_) sparse_update_->begin(data.sparse, step.batch);
    Tape& tape = *batch_tape_;
    const std::size_t rows = step.batch.size();
    const auto job_for = [&](std::size_t first, std::size_t most) {
      return Pass::Job{data,
                       parameters(),
                       slice(step.batch, first, most),
                       tape,
                       first,
                       first,
                       step.loss_factor,
                       step.dropout_key,
                       slice(step.upcoming, first, most)};
    };
    const auto run_slice = [&](std::size_t s, std::size_t worker) {
      workers_[worker].pass.forward_slice(job_for(0, rows), s, slice_sums_[s].block());
    };
    const bool sliced = !slice_sums_.empty();
    if (sliced) pool_.run(slice_sums_.size(), run_slice, parallel);

    const bool splits_rows = parallel && (!sliced || tiling_.has_heavy_rest);
    const std::size_t block =
        even_piece(splits_rows ? divide_up(rows, pool_.size()) : rows, block_rows_, line_floats);
    const auto run_block = [&](std::size_t task, std::size_t worker) {
      const Pass::Job job = job_for(task * block, block);
      Pass& pass = workers_[worker].pass;
      if (by_row_) return pass.run_by_row(job);
      sliced ? pass.forward_from_slices(job, slice_sums_) : pass.forward(job);
      pass.loss(job);
      pass.backward(job);
    };
    pool_.run(divide_up(rows, block), run_block, splits_rows);
    return tape.score(kernels_, rows);
  }

  /// Sets `weights` to a tile's gradient, and adds its bias gradient to `biases`, which are 0.
  void find_gradient(const Step& step, const Tile& tile, Block weights, float* biases) {
    const Panel& panel = panel_of(tile);
    if (uses_tape(step))
      return batch_tape_->gradient(kernels_, panel, tile, step.batch.size(), weights, biases,
                                   false);
    for (std::size_t i = 0; i < tile.lines; ++i)
      sum_shards(tile.offset + i * panel.stride, round_up(tile.columns, kernels_.lanes),
                 weights[i]);
    if (tile.owns_biases) sum_shards(biases_of(tile), tile.units.count, biases);
  }

  [[nodiscard]] const Panel& panel_of(const Tile& tile) const {
    return layout_.panels()[tile.panel];
  }
  [[nodiscard]] const PackedLayer& layer_of(const Tile& tile) const {
    return layout_.layers()[panel_of(tile).layer];
  }
  /// Returns the offset of a tile's first bias in a packed vector.
  [[nodiscard]] std::size_t biases_of(const Tile& tile) const {
    return layer_of(tile).biases + tile.units.first;
  }
  Block summed_weights(const Tile& tile) {
    return {&step_sums_[tile.offset], panel_of(tile).stride};
  }
  float* summed_biases(const Tile& tile) { return &step_sums_[biases_of(tile)]; }

  /// Updates each tile with the gradient that find_gradient(tile, weights, biases) writes, or
  /// points `weights` to.
  template <class FindGradient>
  void update_tiles(const Step& step, bool parallel, const FindGradient& find_gradient) {
    const auto update = [&](const UpdateRule& rule, std::size_t offset, std::size_t stride,
                            ConstBlock gradient, std::size_t lines, std::size_t columns,
                            double l2) {
      return kernels_.update(rule, {.parameters = {parameters() + offset, stride},
                                    .first_moments = &vector(Vector::first_moments)[offset],
                                    .second_moments = &vector(Vector::second_moments)[offset],
                                    .gradient = gradient,
                                    .lines = lines,
                                    .columns = columns,
                                    .l2 = static_cast<float>(l2)});
    };
    const auto update_tile = [&](std::size_t index, std::size_t worker) {
      const Tile& tile = tiling_.tiles[index];
      const PackedLayer& layer = layer_of(tile);
      Block weights = workers_[worker].tile_gradient.block();
      const Block biases = weights.at(most_tile_units, 0);
      std::fill_n(biases.data, round_up(tile.units.count, line_floats), 0.0F);
      find_gradient(tile, weights, biases.data);
      if (gains_ && tile.panel == 0) {
        gains_->observe(tile, {parameters() + tile.offset, panel_of(tile).stride}, weights);
      }
      const UpdateRule rule = step.rule_of(panel_of(tile).layer);
      const float squares = update(rule, tile.offset, panel_of(tile).stride, weights, tile.lines,
                                   tile.columns, layer.l2);
      if (layer.l2 > 0) tile_penalties_[index] = layer.l2 / 2 * squares;
      if (tile.owns_biases) update(rule, biases_of(tile), 0, biases, 1, tile.units.count, 0);
    };
    const auto run_task = [&](std::size_t task, std::size_t worker) {
      const Span tiles = tiling_.tasks[task];
      for (std::size_t t = 0; t < tiles.count; ++t) update_tile(tiles.first + t, worker);
    };
    pool_.run(tiling_.tasks.size(), run_task, parallel);
    if (gains_) gains_->update(step.rule, step.gain_rate);
  }

  /// Scores `rows` and, if asked, leaves each shard's derivative for sum_shards.
  Score run_shards(const Dataset& data, Rows rows, std::optional<Derivative> derivative,
                   float loss_factor, std::optional<std::uint64_t> dropout_key) {
    const std::size_t shard_rows = round_up(
        std::max(divide_up(rows.size(), shard_scores_.size()), 2 * block_rows_), block_rows_);
    shards_in_use_ = divide_up(rows.size(), shard_rows);
    const auto run_shard = [&](std::size_t shard, std::size_t worker) {
      Worker& mine = workers_[worker];
      float* sum = derivative ? &shard_gradients_[shard * layout_.size()] : nullptr;
      if (derivative) std::fill_n(sum, layout_.size(), 0.0F);
      Score score;
      const std::size_t end = std::min((shard + 1) * shard_rows, rows.size());
      for (std::size_t first = shard * shard_rows; first < end; first += block_rows_) {
        const Pass::Job job{data,
                            parameters(),
                            slice(rows, first, block_rows_),
                            mine.tape,
                            0,
                            first,
                            loss_factor,
                            dropout_key,
                            slice(rows, first + block_rows_, block_rows_)};
        mine.pass.forward(job);
        mine.pass.loss(job);
        score += mine.tape.score(kernels_, job.rows.size());
        if (!derivative) continue;
        if (derivative == Derivative::curvature) mine.pass.curvatures(job);
        mine.pass.backward(job);
        for (const Tile& tile : tiling_.tiles) {
          mine.tape.gradient(kernels_, panel_of(tile), tile, job.rows.size(),
                             {sum + tile.offset, panel_of(tile).stride}, sum + biases_of(tile),
                             true);
        }
      }
      shard_scores_[shard] = score;
    };
    pool_.run(shards_in_use_, run_shard, worth_parallelizing(layout_, rows.size()));
    Score total;
    for (std::size_t shard = 0; shard < shards_in_use_; ++shard) total += shard_scores_[shard];
    return total;
  }

  template <class T>
  void sum_shards(std::size_t offset, std::size_t count, T* out) const {
    std::fill_n(out, count, T{0});
    for (std::size_t shard = 0; shard < shards_in_use_; ++shard) {
      const float* part = &shard_gradients_[shard * layout_.size() + offset];
      for (std::size_t i = 0; i < count; ++i) out[i] += part[i];
    }
  }

  const Kernels& kernels_;
  Layout layout_;
  Head head_;
  ThreadPool& pool_;
  std::size_t block_rows_;
  std::array<Buffer<float>, 3> vectors_;
  std::optional<Gains> gains_;
  std::vector<Worker> workers_;
  Tiling tiling_;
  std::vector<double> tile_penalties_;
  std::optional<Tape> batch_tape_;
  bool by_row_ = false;
  std::vector<OwnedBlock> slice_sums_;
  std::optional<SparseUpdate> sparse_update_;
  ParallelTrial trial_;
  Score running_score_;
  std::vector<Score> shard_scores_;
  std::size_t shards_in_use_ = 0;
  Buffer<float> shard_gradients_;
  Buffer<double> gradient_sum_;
  Buffer<float> step_sums_;  // `begin_step` writes the gradient here, and then the score.
};

}  // namespace
}  // namespace polytome::cpu

std::unique_ptr<polytome::Backend> polytome::make_cpu_backend(std::span<const Layer> layers,
                                                              Head head, std::size_t batch_size,
                                                              ThreadPool& pool, InputForm form,
                                                              const Embedding& embedding) {
  return std::make_unique<cpu::CpuBackend>(layers, head, batch_size, pool, form, embedding);
}
