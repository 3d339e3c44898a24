#pragma once

namespace polytome {

/// Holds one step's coefficients for the formulas in updates.inc.
struct UpdateRule {
  enum class Kind { sgd, nesterov, rmsprop, adam };

  Kind kind = Kind::sgd;
  float rate = 0;         // For Adam, this includes both bias corrections.
  float momentum = 0;     // Only SGD and RMSprop use this.
  float first_gain = 0;   // 1 − β₁
  float second_gain = 0;  // 1 − β₂, or 1 − ρ
  float epsilon = 0;
  float decay = 0;  // Decoupled weight decay removes this fraction of each parameter.
};

/// The learned gain that scales an input is clamped to this range.
inline constexpr float least_gain = 1e-3F;
inline constexpr float most_gain = 1e2F;

}  // namespace polytome
