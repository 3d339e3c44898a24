#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>

namespace polytome {

/// Finds out by timing whether a short, repeated job is faster on several threads or on one. That
/// depends on how far apart the cores are, which a hypervisor may change at any moment, and on
/// what else is running. The job's results must be the same either way.
class ParallelTrial {
 public:
  /// Calls job(parallel) and returns its result.
  template <class Job>
  auto run(const Job& job) {
    const std::size_t turn = runs_++ % period;
    if (turn >= 2 * trial_runs || settled_) return job(parallel_);
    const bool challenger = turn >= trial_runs;
    const auto start = Clock::now();
    const auto result = job(parallel_ != challenger);
    times_[turn] = Clock::now() - start;
    if (turn + 1 == trial_runs) settled_ = parallel_ && median(0) > std::chrono::milliseconds(1);
    if (turn + 1 == 2 * trial_runs && median(trial_runs) < median(0)) parallel_ = !parallel_;
    return result;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t period = 512;
  static constexpr std::size_t trial_runs = 9;

  Clock::duration median(std::size_t first) {
    auto* const begin = &times_[first];
    std::nth_element(begin, begin + trial_runs / 2, begin + trial_runs);
    return begin[trial_runs / 2];
  }

  std::array<Clock::duration, 2 * trial_runs> times_{};
  std::size_t runs_ = 0;
  bool parallel_ = true;
  bool settled_ = false;  // A long job is always worth parallelizing, so timing stops.
};

}  // namespace polytome
