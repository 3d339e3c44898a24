#pragma once

#include <functional>
#include <span>

#include "polytome/model.hpp"
#include "solve/preconditioner.hpp"

namespace polytome {

struct Iteration {
  double objective = 0;
  double relative_gap = 0;  // The estimated distance to the optimum, as a share of the objective.
};

/// Minimizes a convex objective by preconditioned L-BFGS, in place. `on_iteration` returns false to
/// interrupt. The outcome is converged, not_converged or interrupted.
Outcome minimize(Objective& objective, Preconditioner& preconditioner, std::span<float> parameters,
                 double tolerance, std::size_t max_iterations,
                 const std::function<bool(const Iteration&)>& on_iteration);

}  // namespace polytome
