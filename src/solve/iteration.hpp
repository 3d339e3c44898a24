// The full-batch solvers share these types and constants.
#pragma once

#include <functional>

#include "base/archive.hpp"
#include "polytome/model.hpp"

namespace polytome {

/// The float32 objective has a relative error of at least this much.
inline constexpr double objective_noise = 1e-6;
/// Gaps are relative to at least this, since separable data without a penalty has no optimum.
inline constexpr double least_objective = 1e-8;

struct Iteration {
  double objective = 0;
  double accuracy = 0;
  double relative_gap = 0;  // This estimates (objective − optimum) / objective.
  /// Copies this iteration's parameters to the caller's. It is empty if they are already there.
  std::function<void()> publish;
};

/// Returns false to interrupt.
using OnIteration = std::function<bool(const Iteration&)>;

/// These checkpoint callbacks may be empty. Each gets a function that archives the solver's state.
/// That function does not archive the caller's parameters, but brings them up to date.
struct Resumption {
  using Receiver = std::function<void(const std::function<void(Archive&)>& archive_state)>;
  Receiver restore;  // The solver calls this at the start.
  Receiver offer;    // The solver calls this after each iteration but the last.
};

}  // namespace polytome
