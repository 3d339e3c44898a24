#pragma once

namespace polytome {

/// One step's coefficients for the formulas in updates.inc.
struct UpdateRule {
  enum class Kind { sgd, nesterov, rmsprop, adam };

  Kind kind = Kind::sgd;
  float rate = 0;         // For Adam, with both bias corrections folded in.
  float momentum = 0;     // SGD and RMSprop
  float first_gain = 0;   // 1 − β₁
  float second_gain = 0;  // 1 − β₂, or 1 − ρ
  float epsilon = 0;
  float decay = 0;  // Decoupled decay: the share of each parameter that this step removes.
};

/// The range of the gain on an input.
inline constexpr float least_gain = 1e-3F;
inline constexpr float most_gain = 1e2F;

}  // namespace polytome
