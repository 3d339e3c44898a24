#pragma once

#include "backend/cuda/queue.hpp"

namespace polytome::test {

/// What a host queue says is free, and the most that it gives at once.
inline std::size_t host_queue_memory = 0;

/// Runs the CUDA back end's own kernels in loops. Like a GPU, it starts late: only at `wait`.
std::unique_ptr<cuda::Queue> open_host_queue(Precision precision);

}  // namespace polytome::test
