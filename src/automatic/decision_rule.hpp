#pragma once

#include "automatic/held_out.hpp"

namespace polytome {

/// The class that the `positive` option names, if it is set.
std::optional<std::size_t> positive_class(const Options& options,
                                          const std::vector<std::string>& classes);

/// From the class weights, `min_recall` and, for multi-label, the thresholds with the best
/// micro-averaged F1. Only the held-out rows that are `used` count; empty means all.
std::vector<float> fit_offsets(const Material& material, const HeldOut& held, const Logits& logits,
                               const std::vector<bool>& used = {});

}  // namespace polytome
