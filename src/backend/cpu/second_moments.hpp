#pragma once

#include "backend/cpu/kernels.hpp"

namespace polytome::cpu {

/// Implements Backend::second_moments on the CPU.
void second_moments(const Kernels& kernels, ThreadPool& pool, const Dataset& data, Rows rows,
                    std::span<const float> weights, std::span<const float> column_scales,
                    std::span<float> out);

}  // namespace polytome::cpu
