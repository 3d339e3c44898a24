// What the full-batch solvers share.
#pragma once

#include <functional>

#include "base/archive.hpp"
#include "polytome/model.hpp"

namespace polytome {

/// The float32 objective is no more precise than this share of itself.
inline constexpr double objective_noise = 1e-6;
/// Gaps are relative to at least this, since separable data without a penalty has no optimum.
inline constexpr double least_objective = 1e-8;

struct Iteration {
  double objective = 0;
  double accuracy = 0;
  double relative_gap = 0;  // The estimated distance to the optimum, as a share of the objective.
  /// Brings the caller's parameters up to this iteration; empty where they already are.
  std::function<void()> publish;
};

/// Returns false to interrupt.
using OnIteration = std::function<bool(const Iteration&)>;

/// For checkpoints. Each gets a function that lists the solver's state, apart from the caller's
/// parameters, which that function brings up to date. Either may be empty.
struct Resumption {
  using Receiver = std::function<void(const std::function<void(Archive&)>& archive_state)>;
  Receiver restore;  // At the start.
  Receiver offer;    // After each iteration but the last.
};

}  // namespace polytome
