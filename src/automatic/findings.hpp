// These functions report what the held-out rows say about the finished model and the data.
#pragma once

#include "automatic/held_out.hpp"

namespace polytome {

/// Returns scores with confidence intervals, from the blend's logits and their cross-fitted form.
/// Fitted thresholds are judged on rows that did not set them.
std::vector<Estimate> estimate_scores(const Prepared& prepared, const Plan& plan,
                                      const HeldOut& held, const Logits& logits,
                                      const Logits& crossed, const ModelParts& model);

/// Returns the value of Validation::quantiles.
std::vector<std::vector<float>> truth_quantiles(const HeldOut& held, const Logits& probabilities);

/// Returns the rows that may be mislabelled, in the form that Context::on_suspects receives.
std::vector<Suspect> find_suspects(const HeldOut& held, const Logits& probabilities,
                                   const Examples& examples);

}  // namespace polytome
