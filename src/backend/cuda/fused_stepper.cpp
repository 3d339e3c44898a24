#include <bit>

#include "backend/cuda/steppers.hpp"
#include "base/arithmetic.hpp"

namespace polytome::cuda {
namespace {

constexpr int fused_threads = 512;

FusedJob job_for(std::span<const LayerView> layers) {
  FusedJob job{.layer_count = static_cast<int>(layers.size()), .rows_per_block = 4};
  std::ranges::copy(layers, job.layers.begin());
  return job;
}

bool fits(const FusedJob& job, const Queue::Limits& limits) {
  return FusedSteps::shared_bytes(job, fused_threads) <= limits.shared_bytes;
}

class FusedStepper final : public Stepper {
 public:
  explicit FusedStepper(const Parts& parts)
      : Stepper(parts), job_(job_for(parts.network.layers())) {
    job_.is_softmax = parts.network.is_softmax();
    job_.embedding = parts.network.embedding();
    job_.tally = parts.tally;
    FusedStepper::share_device(1);
  }

  /// The rows per block decide the order of the sums, so they depend on nothing but the network's
  /// shape and `members`.
  void share_device(std::size_t members) override {
    const Queue::Limits& limits = parts_.queue.limits;
    // Each network needs a few blocks to be worth its place in a launch.
    per_launch_ =
        even_piece(members, std::clamp(limits.multiprocessors / 4, 1, FusedLaunch::most_jobs));
    const std::size_t most_blocks = limits.multiprocessors / per_launch_;
    // Every block reads all the weights, so each takes its rows at once if they fit.
    job_.rows_per_block = static_cast<int>(
        std::clamp<std::size_t>(std::bit_ceil(divide_up(parts_.batch_size, most_blocks)), 4, 64));
    while (job_.rows_per_block > 4 && !fits(job_, limits)) job_.rows_per_block /= 2;
    const std::size_t tasks =
        std::max<std::size_t>(job_.tile_tasks(), divide_up(parts_.batch_size, job_.rows_per_block));
    blocks_ = static_cast<int>(std::min(tasks, most_blocks));
  }

  void start() override { launch(std::array<Stepper*, 1>{this}); }

  void start_together(std::span<Stepper* const> all) override {
    for (std::size_t first = 0; first < all.size(); first += per_launch_)
      launch(all.subspan(first, std::min(per_launch_, all.size() - first)));
  }

 private:
  void launch(std::span<Stepper* const> members) const {
    Queue& queue = parts_.queue;
    FusedLaunch launch{.job_count = static_cast<int>(members.size()), .threads = fused_threads};
    for (std::size_t m = 0; m < members.size(); ++m) {
      const auto& member = dynamic_cast<FusedStepper&>(*members[m]);
      Staging& staging = member.parts_.staging;
      FusedJob& job = staging.job_on_host() = member.job_;
      job.batches = staging.batches_on_device(staging.slot());
      job.steps = static_cast<int>(staging.batch_count());
      launch.jobs.at(m) = staging.job_on_device();
      launch.first_blocks.at(m + 1) = launch.first_blocks.at(m) + member.blocks_;
      launch.shared_bytes =
          std::max(launch.shared_bytes, FusedSteps::shared_bytes(job, fused_threads));
      staging.send(queue);
    }
    queue.launch(launch);
    for (Stepper* member : members)
      dynamic_cast<FusedStepper&>(*member).parts_.staging.finish(queue);
  }

  FusedJob job_;
  std::size_t per_launch_ = 1;
  int blocks_ = 1;
};

}  // namespace

bool suits_fused_kernel(const NetworkSpec& spec, const Queue::Limits& limits) {
  // Above this many multiplications per forward pass, cuBLASLt's speed outweighs its launch cost. A
  // batch of under 256 rows saves little, as each block still reads every weight.
  constexpr std::size_t most_multiplications = 160'000'000;
  if (spec.batch_size == 0 || spec.layers.size() > FusedJob::most_layers) return false;
  std::vector<LayerView> layers;
  std::size_t weights = 0;
  for (const Layer& layer : spec.layers) {
    layers.push_back(shape_of(layer, layers.size()));
    weights += static_cast<std::size_t>(layers.back().height) * layers.back().width;
  }
  return fits(job_for(layers), limits) &&
         weights * std::max<std::size_t>(spec.batch_size, 256) <= most_multiplications;
}

std::unique_ptr<Stepper> make_fused_stepper(const Stepper::Parts& parts) {
  return std::make_unique<FusedStepper>(parts);
}

}  // namespace polytome::cuda
