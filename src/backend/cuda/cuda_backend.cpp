// Training on a GPU.
//
// A layer's inputs end in a column of ones, and its biases follow its weights, so one product gives
// the sums with their biases and another gives both gradients. The first layer's inputs lie as
// [row][input], as the features do. All else lies as [unit][row], so that the threads of a loss,
// one per row, read neighbouring values.
#include "backend/cuda/cuda_backend.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

#include "backend/cuda/batch.hpp"
#include "base/arithmetic.hpp"
#include "base/random.hpp"

namespace polytome::cuda {
namespace {

constexpr std::size_t aligned_floats = 64;

/// A batch, or else enough rows to fill a GPU, in at most 256 MB. Back ends that take steps may be
/// many, so they take less.
std::size_t block_rows_for(std::span<const Layer> layers, std::size_t batch_size) {
  std::size_t breadth = layers[0].inputs;
  for (const Layer& layer : layers) breadth += 3 * layer.units;
  const std::size_t rows = std::clamp<std::size_t>((std::size_t{64} << 20) / breadth, 1,
                                                   batch_size > 0 ? 1'024 : 16'384);
  return round_up(std::max(rows, batch_size), aligned_floats);
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(std::unique_ptr<Queue> queue, std::span<const Layer> layers, Head head,
              std::size_t batch_size, const Embedding& embedding)
      : owned_queue_(std::move(queue)),
        queue_(*owned_queue_),
        is_softmax_(head == Head::softmax),
        squash_(embedding.squash),
        batch_size_(batch_size),
        block_rows_(block_rows_for(layers, batch_size)),
        features_(layers[0].inputs - embedding.sources.size()),
        outputs_(layers.back().units),
        batch_(queue_, {block_rows_, features_, layers.size(), outputs_}),
        segments_(queue_, embedding.sources.size()),
        row_scores_(queue_, 2 * block_rows_),
        penalties_(queue_, AddSquares::width),
        device_results_(queue_, result_count),
        results_(queue_, result_count, Queue::Place::pinned) {
    std::size_t size = 0;
    for (const Layer& layer : layers) {
      const Grid inputs = parts_.empty() ? grid_by_row(layer.inputs + 1) : parts_.back().outputs;
      queue_.launch(FillOnes{inputs, layer.inputs}, block_rows_);
      parts_.push_back(
          {layer, size, inputs, grid_by_unit(layer.units + 1), grid_by_unit(layer.units)});
      size += round_up(parts_.back().size(), aligned_floats);
      count_ += parts_.back().size();
    }
    for (Array<float>& vector : vectors_) vector = {queue_, size};
    if (embedding.empty()) return;
    std::vector<Segment> ramps(segments_.size());
    for (std::size_t k = 0; k < ramps.size(); ++k)
      ramps[k] = {embedding.sources[k], embedding.centers[k], embedding.slopes[k]};
    segments_.write(queue_, ramps);
    host_gains_.assign(layers[0].inputs, 1);
    gains_ = {queue_, host_gains_.size()};
    gain_moments_ = {queue_, 2 * host_gains_.size()};
  }

  void write(Vector which, std::span<const float> values) override {
    each_part([&](const Part& part, std::size_t first) {
      queue_.copy(vector(which) + part.offset, &values[first], part.size() * sizeof(float));
    });
  }

  void read(Vector which, std::span<float> values) override { read_parts(vector(which), values); }

  void archive_state(Archive& archive) override {
    std::vector<float> values(count_);
    for (std::size_t v = 0; v < vector_names.size(); ++v) {
      read(static_cast<Vector>(v), values);
      archive(vector_names.at(v), values);
      if (archive.restores()) write(static_cast<Vector>(v), values);
    }
  }

  std::span<float> gains() override {
    if (!host_has_gains_) gains_.read(queue_, host_gains_);
    host_has_gains_ = true;
    return host_gains_;
  }

  Score step(const Dataset& data, const Step& step) override {
    const std::size_t rows = step.batch.size();
    batch_.prepare(data, step.batch, true);
    BatchOrder& order = *batch_.host().batch;
    order.loss_factor = step.loss_factor;
    order.gain_rule = step.rule;
    order.gain_rule.rate *= step.gain_rate;
    for (std::size_t l = 0; l < parts_.size(); ++l) {
      batch_.host().layers[l] = {
          step.rule_of(l), static_cast<float>(parts_[l].layer.dropout),
          static_cast<std::uint32_t>(Random(step.dropout_key, Stream::dropout, l).next())};
    }
    send();
    const auto work = [this, rows] {
      forward(rows);
      loss(rows);
      backward(rows);
      update();
    };
    // The first step runs as it is, so that the library has chosen and loaded its kernels.
    const bool replays = rows == batch_size_ && whole_steps_++ > 0;
    if (replays && whole_steps_ == 2) queue_.record(work);
    replays ? queue_.replay() : work();
    Score score = finish(data, step.batch);
    score.loss += result(penalty) / step.loss_factor;
    return score;
  }

  Score gradient(const Dataset& data, Rows rows, std::span<double> out) override {
    const Array<float>& gradient = vectors_.back();
    if (gradient_sum_.size() == 0) gradient_sum_ = {queue_, gradient.size()};
    std::ranges::fill(out, 0.0);
    const Score score = each_block(data, rows, true, [&](std::size_t first, std::size_t count) {
      loss(count);
      backward(count);
      queue_.launch(Accumulate{gradient.data(), gradient_sum_.data(), first == 0}, gradient.size());
    });
    if (!rows.empty()) read_parts(gradient_sum_.data(), out);
    return score;
  }

  Score score(const Dataset& data, Rows rows) override {
    return each_block(data, rows, true,
                      [&](std::size_t /*first*/, std::size_t count) { loss(count); });
  }

  void logits(const Dataset& data, Rows rows, std::span<float> out) override {
    each_block(data, rows, false, [&](std::size_t first, std::size_t count) {
      fetch(parts_.back().outputs, count, outputs_, &out[first * outputs_]);
    });
  }

  void probabilities(const Dataset& data, Rows rows, std::span<float> out) override {
    each_block(data, rows, false, [&](std::size_t first, std::size_t count) {
      const Grid logits = parts_.back().outputs;
      queue_.launch(Normalize{is_softmax_, static_cast<int>(outputs_), logits}, count);
      fetch(logits, count, outputs_, &out[first * outputs_]);
    });
  }

  void second_moments(const Dataset& data, Rows rows, std::span<const float> weights,
                      std::span<const float> column_scales, std::span<float> out) override {
    const std::size_t side = features_ + 1;
    const Array<float> scales(queue_, features_);
    const Array<float> sums(queue_, side * side);
    scales.write(queue_, column_scales.first(features_));
    for (std::size_t first = 0; first < rows.size(); first += block_rows_) {
      const Rows block = block_at(rows, first);
      batch_.prepare(data, block, false);
      for (std::size_t r = 0; r < block.size(); ++r)
        batch_.host().rows[r].weight = weights[first + r];
      send();
      gather(block.size(), scales.data());
      float* weighted = pack(parts_[0].inputs, block.size(), side, batch_.device().rows);
      multiply({parts_[0].inputs.transposed(), Grid{weighted, side, 1}, Grid{sums.data(), side, 1},
                side, side, block.size(), true});
      finish(data, block);
    }
    sums.read(queue_, out.first(side * side));
  }

  void features(const Dataset& data, Rows rows, std::span<float> out) override {
    const std::scoped_lock lock(features_mutex_);
    each_block(data, rows, false, [&](std::size_t first, std::size_t count) {
      fetch(parts_[0].inputs, count, features_, &out[first * features_]);
    });
  }

 private:
  /// Each is Fold::width partial sums, except the last.
  enum Result : std::uint8_t { losses, right, penalty, out_of_range };
  static constexpr std::size_t result_count = out_of_range * Fold::width + 1;

  struct Part {
    Layer layer;
    std::size_t offset;  // in the vectors
    Grid inputs, outputs, deltas;

    [[nodiscard]] std::size_t size() const { return (layer.inputs + 1) * layer.units; }
  };

  Grid grid_by_row(std::size_t columns) {
    const std::size_t stride = round_up(columns, 4);
    return {grids_.emplace_back(queue_, block_rows_ * stride).data(), stride, 1};
  }
  Grid grid_by_unit(std::size_t units) {
    return {grids_.emplace_back(queue_, block_rows_ * units).data(), 1, block_rows_};
  }
  [[nodiscard]] float* vector(Vector which) const {
    return vectors_.at(static_cast<std::size_t>(which)).data();
  }
  [[nodiscard]] Vectors vectors_of(const Part& part) const {
    return Vectors{vectors_[0].data(), vectors_[1].data(), vectors_[2].data(), vectors_[3].data()}
        .from(part.offset);
  }
  [[nodiscard]] double* on_device(Result which) const {
    return device_results_.data() + which * Fold::width;
  }
  [[nodiscard]] double result(Result which) const {
    const double* sums = results_.data() + which * Fold::width;
    return std::accumulate(sums, sums + Fold::width, 0.0);
  }
  [[nodiscard]] Rows block_at(Rows rows, std::size_t first) const {
    return rows.subspan(first, std::min(block_rows_, rows.size() - first));
  }

  /// Calls copy(part, its place in Network::parameters), and waits.
  template <class Copy>
  void each_part(const Copy& copy) {
    std::size_t first = 0;
    for (const Part& part : parts_) copy(part, std::exchange(first, first + part.size()));
    queue_.wait();
  }

  template <class T>
  void read_parts(const T* from, std::span<T> to) {
    each_part([&](const Part& part, std::size_t first) {
      queue_.copy(&to[first], from + part.offset, part.size() * sizeof(T));
    });
  }

  /// Calls then(first, count) after each block's forward pass.
  template <class Then>
  Score each_block(const Dataset& data, Rows rows, bool with_targets, const Then& then) {
    Score total;
    for (std::size_t first = 0; first < rows.size(); first += block_rows_) {
      const Rows block = block_at(rows, first);
      batch_.prepare(data, block, with_targets);
      send();
      forward(block.size());
      then(first, block.size());
      total += finish(data, block);
    }
    return total;
  }

  void send() {
    if (std::exchange(host_has_gains_, false)) gains_.write(queue_, host_gains_);
    batch_.send();
  }

  /// Waits for the batch's work, and returns the latest loss's score.
  Score finish(const Dataset& data, Rows rows) {
    device_results_.read(queue_, {results_.data(), result_count});
    if (results_.data()[result_count - 1] != 0) {
      results_.data()[result_count - 1] = 0;
      device_results_.write(queue_, {results_.data(), result_count});
      refuse_rows(data.features, rows, *data.scaling);
    }
    return {result(losses), result(right)};
  }

  void multiply(const Product& product) { queue_.multiply(Gemm(product)); }

  float* pack(Grid from, std::size_t rows, std::size_t columns, const RowOrder* weights) {
    if (packed_.size() < block_rows_ * columns) packed_ = {queue_, block_rows_ * columns};
    queue_.launch(Pack{from, weights, columns, packed_.data()}, rows * columns);
    return packed_.data();
  }

  void fetch(Grid from, std::size_t rows, std::size_t columns, float* out) {
    queue_.copy(out, pack(from, rows, columns, nullptr), rows * columns * sizeof(float));
  }

  void gather(std::size_t rows, const float* gains) {
    const Batch::Orders& orders = batch_.device();
    const std::size_t inputs = parts_[0].layer.inputs;
    queue_.launch(
        Gather{orders.batch, orders.layers, orders.rows, batch_.scaling(), segments_.data(), gains,
               squash_, features_, inputs, parts_[0].inputs, on_device(out_of_range)},
        rows * inputs);
  }

  [[nodiscard]] Activate activation_of(std::size_t l, std::size_t rows) const {
    return {parts_[l].layer.activation, batch_.device().layers + l + 1, rows, parts_[l].outputs};
  }

  void forward(std::size_t rows) {
    gather(rows, gains_.data());
    for (std::size_t l = 0; l < parts_.size(); ++l) {
      const auto& [layer, offset, inputs, outputs, deltas] = parts_[l];
      const Grid weights{vectors_of(parts_[l]).parameters, layer.units, 1};
      multiply({inputs, weights, outputs, rows, layer.units, layer.inputs + 1});
      if (l + 1 < parts_.size()) queue_.launch(activation_of(l, rows), rows * layer.units);
    }
  }

  void loss(std::size_t rows) {
    const Batch::Orders& orders = batch_.device();
    double* scores = row_scores_.data();
    queue_.launch(
        Loss{orders.batch, orders.rows, orders.positive_weights, is_softmax_,
             static_cast<int>(outputs_), parts_.back().outputs, Grid{orders.targets, outputs_, 1},
             parts_.back().deltas, scores, scores + block_rows_},
        rows);
    queue_.launch(Fold{scores, block_rows_, rows, on_device(losses)}, 2 * Fold::width);
  }

  void backward(std::size_t rows) {
    for (std::size_t l = parts_.size(); l-- > 0;) {
      const auto& [layer, offset, inputs, outputs, deltas] = parts_[l];
      const Vectors own = vectors_of(parts_[l]);
      multiply({inputs.transposed(), deltas, Grid{own.gradient, layer.units, 1}, layer.inputs + 1,
                layer.units, rows});
      if (l == 0) break;
      const Grid earlier = parts_[l - 1].deltas;
      multiply(
          {deltas, Grid{own.parameters, 1, layer.units}, earlier, rows, layer.inputs, layer.units});
      queue_.launch(ApplySlope{activation_of(l - 1, rows), earlier}, rows * layer.inputs);
    }
  }

  void update() {
    const Batch::Orders& orders = batch_.device();
    if (gains_.size() > 0) {
      queue_.launch(UpdateGains{orders.batch, vectors_of(parts_[0]), parts_[0].layer.units,
                                gains_.data(), gain_moments_.data()},
                    gains_.size());
    }
    bool penalized = false;
    for (std::size_t l = 0; l < parts_.size(); ++l) {
      const Layer& layer = parts_[l].layer;
      const Vectors own = vectors_of(parts_[l]);
      const std::size_t weights = layer.inputs * layer.units;
      if (layer.l2 > 0) {
        penalized = true;
        queue_.launch(AddSquares{own.parameters, weights, layer.l2 / 2, penalties_.data()},
                      AddSquares::width);
      }
      queue_.launch(Update{orders.layers + l, own, weights, static_cast<float>(layer.l2)},
                    parts_[l].size());
    }
    if (penalized)
      queue_.launch(Fold{penalties_.data(), 0, AddSquares::width, on_device(penalty)}, Fold::width);
  }

  std::unique_ptr<Queue> owned_queue_;
  Queue& queue_;
  bool is_softmax_;
  bool squash_;
  std::size_t batch_size_;
  std::size_t block_rows_;
  std::size_t features_;
  std::size_t outputs_;
  Batch batch_;
  Array<Segment> segments_;
  Array<double> row_scores_;
  Array<double> penalties_;
  Array<double> device_results_;
  Array<double> results_;
  std::vector<Array<float>> grids_;
  std::vector<Part> parts_;
  std::size_t count_ = 0;                // of the parameters, without padding
  std::array<Array<float>, 4> vectors_;  // Those of Backend::Vector, and the gradient.
  Array<double> gradient_sum_;
  Array<float> packed_;
  Array<float> gains_;
  Array<float> gain_moments_;
  std::vector<float> host_gains_;
  bool host_has_gains_ = true;
  std::size_t whole_steps_ = 0;
  std::mutex features_mutex_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(std::unique_ptr<Queue> queue, std::span<const Layer> layers,
                                      Head head, std::size_t batch_size,
                                      const Embedding& embedding) {
  return std::make_unique<CudaBackend>(std::move(queue), layers, head, batch_size, embedding);
}

}  // namespace polytome::cuda
