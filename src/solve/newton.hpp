#pragma once

#include "backend/cpu/sparse_linear.hpp"
#include "solve/iteration.hpp"

namespace polytome {

/// Minimizes a sparse linear model's mean loss over `rows` rows plus l2 / 2 · ‖W‖², in place, by
/// Newton's method with conjugate gradients. It keeps four vectors where L-BFGS would keep twenty,
/// and sparse data makes them large. Otherwise it behaves like `minimize`.
Outcome minimize_sparse(cpu::SparseLinear& loss, std::size_t rows, std::span<float> parameters,
                        double tolerance, std::size_t max_iterations,
                        const OnIteration& on_iteration, ThreadPool& pool,
                        const Resumption& resumption = {});

}  // namespace polytome
