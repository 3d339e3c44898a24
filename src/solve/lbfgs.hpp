#pragma once

#include <span>

#include "solve/iteration.hpp"
#include "solve/preconditioner.hpp"

namespace polytome {

/// Minimizes a convex objective by preconditioned L-BFGS, in place. The outcome is converged,
/// not_converged or interrupted.
Outcome minimize(Objective& objective, Preconditioner& preconditioner, std::span<float> parameters,
                 double tolerance, std::size_t max_iterations, const OnIteration& on_iteration,
                 const Resumption& resumption = {});

}  // namespace polytome
