#pragma once

#include "automatic/held_out.hpp"

namespace polytome {

/// Returns the class that the `positive` option names, if that is set.
std::optional<std::size_t> positive_class(const Options& options,
                                          const std::vector<std::string>& classes);

/// Throws or warns, before training, if the held-out rows cannot set the positive class's recall.
void check_positive(const Prepared& prepared, const HeldOut& held);

/// Fits the decision offsets from the class weights, `min_recall` and, for multi-label, the
/// thresholds with the best micro F1. Only the `used` held-out rows count; empty means all.
std::vector<float> fit_offsets(const Prepared& prepared, const HeldOut& held, const Logits& logits,
                               const std::vector<bool>& used = {});

}  // namespace polytome
