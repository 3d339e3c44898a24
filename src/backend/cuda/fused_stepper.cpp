#include <bit>

#include "backend/cuda/steppers.hpp"
#include "base/arithmetic.hpp"

namespace polytome::cuda {
namespace {

int tune(const char* name, int usual) {
  const char* v = getenv(name);
  return v ? atoi(v) : usual;
}  // TUNE
const int fused_threads = tune("T_THREADS", 512);

FusedJob job_for(std::span<const LayerView> layers) {
  FusedJob job{.layer_count = static_cast<int>(layers.size()), .rows_per_block = 4};
  std::ranges::copy(layers, job.layers.begin());
  return job;
}

class FusedStepper final : public Stepper {
 public:
  using Stepper::Stepper;

  void start() override { launch(std::array<Stepper*, 1>{this}); }

  void start_together(std::span<Stepper* const> all) override {
    // Each network needs a few blocks to be worth its place in a launch.
    const auto most = static_cast<std::size_t>(
        std::clamp(parts_.queue.limits.multiprocessors / 4, 1, FusedLaunch::most_jobs));
    const std::size_t piece = even_piece(all.size(), most);
    for (std::size_t first = 0; first < all.size(); first += piece)
      launch(all.subspan(first, std::min(piece, all.size() - first)));
  }

 private:
  static const Parts& parts_of(Stepper* stepper) {
    return static_cast<FusedStepper*>(stepper)->parts_;
  }

  /// Writes a network's job to its slot, and returns how many of `most_blocks` it can keep busy.
  int plan(const Parts& member, int most_blocks) const {
    const Staging& staging = member.staging;
    FusedJob job = job_for(member.network.layers());
    job.is_softmax = member.network.is_softmax();
    job.embedding = member.network.embedding();
    job.tally = member.tally;
    job.batches = staging.batches_on_device(staging.slot());
    job.steps = static_cast<int>(staging.batch_count());
    // Every block reads all the weights, so each takes its rows at once if they fit.
    job.rows_per_block = static_cast<int>(std::clamp<std::size_t>(
        std::bit_ceil(divide_up(member.batch_size, most_blocks)), tune("T_ROWS", 4), 64));
    while (FusedSteps::shared_bytes(job, fused_threads) >
           parts_.queue.limits.shared_bytes / (512 / fused_threads) - 1024)
      job.rows_per_block /= 2;
    staging.job_on_host() = job;
    std::size_t tiles = 0;
    for (const LayerView& layer : member.network.layers())
      tiles += divide_up(layer.inputs + 1, FusedJob::tile) * divide_up(layer.units, FusedJob::tile);
    return static_cast<int>(std::min<std::size_t>(
        std::max(tiles, divide_up(member.batch_size, job.rows_per_block)), most_blocks));
  }

  void launch(std::span<Stepper* const> members) const {
    Queue& queue = parts_.queue;
    FusedLaunch launch{.job_count = static_cast<int>(members.size()), .threads = fused_threads};
    for (std::size_t m = 0; m < members.size(); ++m) {
      const Parts& member = parts_of(members[m]);
      const int blocks =
          plan(member, queue.limits.multiprocessors * (512 / fused_threads) / launch.job_count);
      launch.jobs.at(m) = member.staging.job_on_device();
      launch.first_blocks.at(m + 1) = launch.first_blocks.at(m) + blocks;
      launch.shared_bytes =
          std::max(launch.shared_bytes,
                   FusedSteps::shared_bytes(member.staging.job_on_host(), fused_threads));
      member.staging.send(queue);
    }
    queue.launch(launch);
    for (Stepper* member : members) parts_of(member).staging.finish(queue);
  }
};

}  // namespace

bool suits_fused_kernel(const NetworkSpec& spec, const Queue::Limits& limits) {
  if (spec.batch_size == 0 || spec.layers.size() > FusedJob::most_layers) return false;
  std::vector<LayerView> layers;
  std::size_t weights = 0;
  for (const Layer& layer : spec.layers) {
    layers.push_back(shape_of(layer, layers.size()));
    weights += static_cast<std::size_t>(layers.back().height) * layers.back().width;
  }
  if (FusedSteps::shared_bytes(job_for(layers), fused_threads) > limits.shared_bytes) return false;
  if (tune("T_FUSED", -1) >= 0) return tune("T_FUSED", -1);
  return weights * std::max<std::size_t>(spec.batch_size, 256) <= 160'000'000;
}

std::unique_ptr<Stepper> make_fused_stepper(const Stepper::Parts& parts) {
  return std::make_unique<FusedStepper>(parts);
}

}  // namespace polytome::cuda
