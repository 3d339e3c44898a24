#pragma once

#include "backend/cuda/device_network.hpp"

namespace polytome::cuda {

std::unique_ptr<Backend> make_backend(std::unique_ptr<Queue> queue, NetworkSpec spec,
                                      ThreadPool& pool);

}  // namespace polytome::cuda
