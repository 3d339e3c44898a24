// What the held-out rows say about the finished model and about the data.
#pragma once

#include "automatic/held_out.hpp"

namespace polytome {

/// Scores with intervals, from calibrated logits. Fitted thresholds are judged on rows that did not
/// set them.
std::vector<Estimate> estimate_scores(const Prepared& prepared, const HeldOut& held,
                                      const Logits& logits, const DecisionRule& rule);

/// Validation::quantiles
std::vector<std::vector<float>> truth_quantiles(const HeldOut& held, const Logits& probabilities);

/// As Context::on_suspects wants them.
std::vector<Suspect> find_suspects(const HeldOut& held, const Logits& probabilities,
                                   const Examples& examples);

}  // namespace polytome
