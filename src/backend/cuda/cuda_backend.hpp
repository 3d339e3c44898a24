#pragma once

#include "backend/backend.hpp"
#include "backend/cuda/queue.hpp"

namespace polytome::cuda {

std::unique_ptr<Backend> make_backend(std::unique_ptr<Queue> queue, std::span<const Layer> layers,
                                      Head head, std::size_t batch_size,
                                      const Embedding& embedding);

}  // namespace polytome::cuda
