#pragma once

#include "automatic/held_out.hpp"

namespace polytome {

/// A blend gives calibrated logits: Σ weights[c] · candidate c's logits, plus `biases`.
struct Blend {
  std::vector<double> weights;  // No weight is negative.
  Eigen::ArrayXf biases;
  double loss = 0;  // This is the mean loss on the held-out rows.

  [[nodiscard]] Logits apply(std::span<const Logits* const> candidates) const;
};

/// Minimizes the held-out loss. With one candidate this is temperature scaling. The biases are a
/// multiple of the classes' prior logits, so a candidate with no skill leaves just their rates.
Blend fit_blend(const HeldOut& held, std::span<const Logits* const> candidates, ThreadPool& pool);

inline Blend calibrate(const HeldOut& held, const Logits& logits, ThreadPool& pool) {
  return fit_blend(held, std::array{&logits}, pool);
}

}  // namespace polytome
