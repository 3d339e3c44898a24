// This back end runs on a GPU. Steps are queued, and the host waits only when it needs a result.
#include "backend/cuda/cuda_backend.hpp"

#include <algorithm>
#include <utility>

#include "backend/cuda/steppers.hpp"
#include "backend/cuda/tally.hpp"
#include "base/arithmetic.hpp"

namespace polytome::cuda {
namespace {

/// This many steps of the fused kernel take some milliseconds, which hides its launch.
constexpr std::size_t fused_steps_per_launch = 256;
/// An idle device starts after this many steps, so that it works while the host queues the rest.
constexpr std::size_t few_steps = 16;

/// Returns how many rows a pass takes at once: a batch, or else enough to fill a GPU in at most 256
/// MB. Many back ends may be training at once, so each of those takes less.
std::size_t block_rows_for(const NetworkSpec& spec) {
  std::size_t breadth = spec.layers.back().units;
  for (const Layer& layer : spec.layers) breadth += layer.inputs + layer.units + 16;
  const std::size_t floats = std::size_t{spec.batch_size > 0 ? 8U : 64U} << 20;
  return round_up(std::max(std::min<std::size_t>(floats / breadth, 131'072) + 1, spec.batch_size),
                  128);
}

bool suits_tf32(const Layer& layer, const Queue::Limits& limits) {
  return layer.inputs * layer.units > limits.tf32_intensity * (layer.inputs + layer.units);
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(std::unique_ptr<Queue> queue, const NetworkSpec& spec, bool is_fused,
              ThreadPool& pool)
      : queue_(std::move(queue)),
        block_rows_(block_rows_for(spec)),
        batches_per_slot_(is_fused ? fused_steps_per_launch : 1),
        gains_from_rounding_(spec.precision == Precision::float32 &&
                             suits_tf32(spec.layers[0], queue_->limits)),
        step_tally_(*queue_, spec.batch_size, spec.batch_size > 0 ? penalty_parts(spec.layers) : 0),
        pass_tally_(*queue_, block_rows_, 0),
        network_(*queue_, spec, block_rows_, step_tally_.penalties()),
        staging_(*queue_, pool, batches_per_slot_, spec.layers.back().units, spec.layers.size()),
        stepper_((is_fused ? make_fused_stepper : make_graph_stepper)(
            {*queue_, network_, staging_, step_tally_.view(), spec.batch_size})),
        gains_(spec.embedding.empty() ? 0 : spec.layers[0].inputs, 1) {}

  ~CudaBackend() override {
    try {
      staging_.rejoin();
      queue_->wait();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // The GPU has failed, and so uses none of the memory.
    }
  }

  void write(Vector which, std::span<const float> values) override {
    catch_up();
    network_.write(which, values);
  }

  void read(Vector which, std::span<float> values) override {
    catch_up();
    network_.read(which, values);
  }

  void archive_state(Archive& archive) override {
    std::vector<float> values(network_.parameter_count());
    for (std::size_t v = 0; v < vector_names.size(); ++v) {
      read(static_cast<Vector>(v), values);
      archive(vector_names.at(v), values);
      if (archive.restores()) write(static_cast<Vector>(v), values);
    }
    if (gains().empty()) return;
    archive("gains", gains_);
    values.resize(2 * gains_.size());
    copy_floats(values.data(), network_.embedding().gain_moments, values.size());
    archive("gain_moments", values);
    copy_floats(network_.embedding().gain_moments, values.data(), values.size());
  }

  std::span<float> gains() override {
    catch_up();
    if (!std::exchange(host_has_gains_, true))
      copy_floats(gains_.data(), network_.embedding().gains, gains_.size());
    return gains_;
  }

  void step(const Dataset& data, const Step& step) override {
    send_gains();
    while (!staging_.make_room(data, step.batch.size())) stepper_->start();
    staging_.add(step, true);
    if (staging_.batch_count() < std::min(launch_size_, batches_per_slot_)) return;
    stepper_->start();
    launch_size_ = std::min(4 * launch_size_, batches_per_slot_);
  }

  void share_device(std::size_t members) override {
    catch_up();
    stepper_->share_device(members);
    launch_size_ = first_launch_size_ = members > 1 ? batches_per_slot_ : few_steps;
  }

  void start_together(std::span<Backend* const> ensemble, bool more_follow) override {
    std::vector<Stepper*> waiting;  // Only the fused kernel leaves steps waiting.
    std::size_t most_steps = 0;
    for (Backend* backend : ensemble) {
      const auto& member = dynamic_cast<CudaBackend&>(*backend);
      if (member.staging_.batch_count() > 0) waiting.push_back(member.stepper_.get());
      most_steps = std::max(most_steps, member.staging_.batch_count());
    }
    if (most_steps > (more_follow ? 2 * few_steps : 0)) waiting[0]->start_together(waiting);
  }

  Score running_score() override {
    catch_up();
    return checked(step_tally_) += earlier_score_;
  }

  void set_running_score(Score score) override {
    catch_up();
    earlier_score_ = score;
    step_tally_.clear();
    // The next steps may start from another member's queue, which follows only the slots.
    staging_.finish(*queue_);
  }

  Score differentiate(const Dataset& data, Rows rows, Derivative derivative,
                      std::span<double> out) override {
    if (gradient_.size() == 0) gradient_ = {*queue_, network_.parameter_count()};
    queue_->clear(gradient_.data(), out.size_bytes());
    const Score score = for_each_block(data, rows, {}, [&](Pass pass, std::size_t /*first*/) {
      pass.is_rough = derivative != Derivative::gradient && gains_from_rounding_;
      network_.forward(pass);
      derivative == Derivative::curvature ? network_.find_curvatures(pass) : network_.score(pass);
      network_.add_gradient(pass, gradient_.data());
    });
    gradient_.read(*queue_, out);
    return score;
  }

  [[nodiscard]] bool gains_from_rounding() const override { return gains_from_rounding_; }

  Score score(const Dataset& data, Rows rows) override {
    return for_each_block(data, rows, {}, [&](const Pass& pass, std::size_t /*first*/) {
      network_.forward(pass);
      network_.score(pass);
    });
  }

  void logits(const Dataset& data, Rows rows, std::span<float> out) override {
    outputs(data, rows, false, out);
  }

  void probabilities(const Dataset& data, Rows rows, std::span<float> out) override {
    outputs(data, rows, true, out);
  }

  /// This always runs in float32, so it has its own input buffer. The scales act as the gains.
  void second_moments(const Dataset& data, Rows rows, std::span<const float> weights,
                      std::span<const float> column_scales, std::span<float> out) override {
    LayerView layer = network_.layers()[0];
    const int side = layer.inputs + 1;
    const Array<float> inputs(
        *queue_, std::min(round_up(rows.size(), 128), block_rows_) * layer.input_stride);
    const Array<float> scales(*queue_, layer.inputs);
    const Array<float> sums(*queue_, static_cast<std::size_t>(side) * side);
    layer.input_values = inputs.data();
    scales.write(*queue_, column_scales.first(layer.inputs));
    const EmbeddingView scaled{.features = layer.inputs, .gains = scales.data()};
    for_each_block(data, rows, weights, [&](const Pass& pass, std::size_t /*first*/) {
      queue_->launch(Gather<float>{pass.batch, scaled, layer, pass.tally},
                     divide_up(pass.rows, Gather<float>::rows_per_task) * layer.inputs);
      queue_->launch(WeighInputs{pass.batch, layer}, static_cast<std::size_t>(pass.rows) * side);
      queue_->multiply({.a = {inputs.data(), layer.input_stride, true},
                        .b = {inputs.data(), layer.input_stride},
                        .c = {sums.data(), side},
                        .rows = side,
                        .columns = side,
                        .depth = pass.rows,
                        .precision = Precision::float32,
                        .adds = true});
    });
    sums.read(*queue_, out.first(sums.size()));
  }

 private:
  using Pass = DeviceNetwork::Pass;

  /// Starts the steps that wait, and makes this back end's queue follow all of its steps.
  void catch_up() {
    if (staging_.batch_count() > 0) stepper_->start();
    staging_.rejoin();
    launch_size_ = first_launch_size_;
  }

  void copy_floats(float* to, const float* from, std::size_t count) {
    if (count == 0) return;
    queue_->copy(to, from, count * sizeof(float));
    queue_->wait();
  }

  void send_gains() {
    if (std::exchange(host_has_gains_, false))
      copy_floats(network_.embedding().gains, gains_.data(), gains_.size());
  }

  [[nodiscard]] Score checked(const Tally& tally) const {
    const auto [score, bad_row] = tally.read();
    if (bad_row) staging_.refuse(*bad_row);
    return score;
  }

  /// Calls work(pass, its first place in `rows`) for each block of the rows, waits, and returns the
  /// score. If there are `weights`, they replace the rows' own.
  template <class Work>
  Score for_each_block(const Dataset& data, Rows rows, std::span<const float> weights,
                       const Work& work) {
    catch_up();
    send_gains();
    pass_tally_.clear();
    for (std::size_t first = 0; first < rows.size(); first += block_rows_) {
      const Rows block = rows.subspan(first, std::min(block_rows_, rows.size() - first));
      staging_.make_room(data, block.size());
      staging_.add({.batch = block}, false, weights.empty() ? weights : weights.subspan(first));
      staging_.send(*queue_);
      work({staging_.batches_on_device(staging_.slot()), static_cast<int>(block.size()),
            pass_tally_.view()},
           first);
      staging_.finish(*queue_);
    }
    return checked(pass_tally_);
  }

  void outputs(const Dataset& data, Rows rows, bool as_probabilities, std::span<float> out) {
    for_each_block(data, rows, {}, [&](const Pass& pass, std::size_t first) {
      network_.forward(pass);
      if (as_probabilities) network_.normalize(pass);
      network_.read_outputs(pass, &out[first * network_.layers().back().units]);
    });
  }

  std::unique_ptr<Queue> queue_;
  std::size_t block_rows_;
  std::size_t batches_per_slot_;
  std::size_t first_launch_size_ = few_steps;
  std::size_t launch_size_ = few_steps;
  bool gains_from_rounding_;
  Score earlier_score_;  // This is the part of the running score that the tally does not hold.
  Tally step_tally_;
  Tally pass_tally_;
  DeviceNetwork network_;
  Staging staging_;
  std::unique_ptr<Stepper> stepper_;
  Array<double> gradient_;
  std::vector<float> gains_;
  bool host_has_gains_ = true;  // The caller may have changed the gains since they were sent.
};

}  // namespace

std::unique_ptr<Backend> make_backend(std::unique_ptr<Queue> queue, NetworkSpec spec,
                                      ThreadPool& pool) {
  const bool is_fused = suits_fused_kernel(spec, queue->limits);
  if (is_fused) spec.precision = Precision::float32;  // Rounding would gain it nothing.
  return std::make_unique<CudaBackend>(std::move(queue), spec, is_fused, pool);
}

}  // namespace polytome::cuda
