#pragma once

#include <atomic>

#include "backend/cuda/queue.hpp"

namespace polytome::test {

inline constexpr cuda::Queue::Limits host_queue_limits{.multiprocessors = 24,
                                                       .shared_bytes = 99 << 10};
/// What every host queue reports as its free memory.
inline std::size_t host_queue_memory = 0;

/// What all the host queues have been asked for.
struct HostQueueCounts {
  std::atomic<std::size_t> bytes_copied, waits;
};
inline HostQueueCounts host_queue_counts;

/// Returns a queue that runs the GPU's kernels in plain loops on the host.
std::unique_ptr<cuda::Queue> open_host_queue();

}  // namespace polytome::test
