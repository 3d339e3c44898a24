#pragma once

#include "automatic/held_out.hpp"

namespace polytome {

/// The class that the `positive` option names, if it is set.
std::optional<std::size_t> positive_class(const Options& options,
                                          const std::vector<std::string>& classes);

/// Before training: throws, or warns, where the held-out rows cannot set the positive class's
/// recall.
void check_positive(const Prepared& prepared, const HeldOut& held);

/// From the class weights, `min_recall` and, for multi-label, the thresholds with the best
/// micro-averaged F1. Only the held-out rows that are `used` count; empty means all.
std::vector<float> fit_offsets(const Prepared& prepared, const HeldOut& held, const Logits& logits,
                               const std::vector<bool>& used = {});

}  // namespace polytome
