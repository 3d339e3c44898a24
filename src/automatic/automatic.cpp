#include "automatic/automatic.hpp"

#include <algorithm>
#include <numeric>

#include "automatic/candidate.hpp"
#include "automatic/decision_rule.hpp"
#include "automatic/findings.hpp"
#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "model/summary.hpp"

namespace polytome {
namespace {

Blend blend_of(const HeldOut& held, const std::vector<FittedCandidate>& candidates,
               const std::vector<bool>& joins, ThreadPool& pool) {
  std::vector<const Logits*> joining;
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    if (joins[c]) joining.push_back(&candidates[c].held_out);
  }
  Blend blend = fit_blend(held, joining, pool);
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    if (!joins[c]) blend.weights.insert(blend.weights.begin() + static_cast<std::ptrdiff_t>(c), 0);
  }
  return blend;
}

/// Returns a difference in loss that no user would notice.
double negligible_loss(const HeldOut& held) {
  return 0.002 / (held.task == Task::multilabel ? static_cast<double>(held.prior.size()) : 1);
}

/// Returns the blend, or the first (linear) candidate alone if the blend is not clearly better.
Blend choose_blend(const HeldOut& held, const std::vector<FittedCandidate>& candidates,
                   const Blend& of_linear, ThreadPool& pool) {
  Blend simplest = of_linear;
  simplest.weights.resize(candidates.size());
  if (candidates.size() == 1) return simplest;
  std::vector<bool> joins(candidates.size(), true);
  Blend blend = blend_of(held, candidates, joins, pool);
  // A candidate with a small blend weight is not worth its time in every prediction.
  const double least = 0.1 * std::ranges::max(blend.weights);
  for (std::size_t c = 0; c < candidates.size(); ++c) joins[c] = blend.weights[c] >= least;
  if (std::ranges::contains(joins, false)) blend = blend_of(held, candidates, joins, pool);
  // The blend is fitted on these same rows, so it gains about this much by overfitting alone.
  const double luck =
      0.5 * ratio(candidates.size() - 1,
                  held.size() * (held.task == Task::multilabel ? held.prior.size() : 1));
  const double margin =
      std::max(std::clamp(luck, 0.003 * blend.loss, 0.02 * blend.loss), negligible_loss(held));
  return simplest.loss - blend.loss <= margin || std::ranges::max(blend.weights) == 0 ? simplest
                                                                                      : blend;
}

Logits apply_blend(const Blend& blend, const std::vector<FittedCandidate>& candidates) {
  const auto logits_of = [](const FittedCandidate& candidate) { return &candidate.held_out; };
  return blend.apply(std::ranges::to<std::vector>(std::views::transform(candidates, logits_of)));
}

/// Returns the logits to score. Each part of the rows gets a blend and a temperature that were
/// fitted on the other parts. With many rows, fitting those few numbers flatters nothing.
Logits cross_fitted(const HeldOut& held, const std::vector<FittedCandidate>& candidates,
                    Logits logits, ThreadPool& pool) {
  constexpr std::uint32_t parts = 5;
  if (held.cluster_count > 2'500 || held.cluster_count < 2UZ * parts) return logits;
  HeldOut others = held;
  for (std::uint32_t part = 0; part < parts; ++part) {
    for (Eigen::Index i = 0; i < held.size(); ++i)
      others.weights[i] = held.part_of(i, parts) == part ? 0 : held.weights[i];
    if (others.weights.sum() == 0) continue;
    others.weights /= others.weights.mean();
    const Blend of_linear = calibrate(others, candidates[0].held_out, pool);
    const Logits crossed =
        apply_blend(choose_blend(others, candidates, of_linear, pool), candidates);
    for (Eigen::Index i = 0; i < held.size(); ++i) {
      if (others.weights[i] == 0) logits.row(i) = crossed.row(i);
    }
  }
  return logits;
}

/// Stores the blend as the members' blend weights and one calibration.
void assemble(const Blend& blend, std::vector<FittedCandidate>& candidates, ModelParts& model) {
  Eigen::ArrayXf biases = blend.biases;
  std::vector<double> weights;
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    FittedCandidate& candidate = candidates[c];
    const double fraction =
        ratio(blend.weights[c], std::accumulate(blend.weights.begin(), blend.weights.end(), 0.0));
    model.validation.candidates.push_back({candidate.name, candidate.calibration.loss, fraction});
    if (fraction == 0) continue;
    biases += static_cast<float>(blend.weights[c]) * candidate.calibration.biases;
    for (Member& member : candidate.members) {
      weights.push_back(
          ratio(blend.weights[c] * candidate.calibration.weights[0], candidate.members.size()));
      model.members.push_back(std::move(member));
    }
  }
  const double scale = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (const double weight : weights)
    model.shares.push_back(
        static_cast<float>(scale > 0 ? weight / scale : ratio(1, weights.size())));
  model.calibration = {scale, {biases.begin(), biases.end()}};
}

/// Calibration is fitted on held-out rows, so the user's validation data must resemble future rows.
void check_validation_data(const Prepared& prepared, const HeldOut& held) {
  if (prepared.validation.empty() || held.labels.empty()) return;
  const std::string& source = prepared.validation.examples->source();
  const std::vector<std::string>& classes = prepared.examples().classes;
  if (std::ranges::min(held.labels) == std::ranges::max(held.labels)) {
    fail("the validation rows of {} are all of class {}, which cannot calibrate a model", source,
         quote(classes[held.labels[0]]));
  }
  const Eigen::ArrayXf rates = held.probabilities(held.prior.transpose()).row(0);
  for (Eigen::Index j = 0; j < rates.size(); ++j) {
    const double rate = ratio(std::ranges::count(held.labels, j), held.size());
    if (std::abs(rate - rates[j]) <=
        0.02 + 4 * std::sqrt(ratio(rates[j] * (1 - rates[j]), held.size())))
      continue;
    return prepared.run.notes.warn(
        "Class {} is {:.0f}% of the validation rows, but {:.0f}% of the training rows; the "
        "probabilities are calibrated to the validation rows",
        quote(classes[j]), 100 * rate, 100 * rates[j]);
  }
}

void tell_plan(const Prepared& prepared, const Plan& plan, const ModelParts& model) {
  prepared.run.notes.tell("Training an automatic model on {}",
                          describe_size(model, prepared.rows()));
  if (const std::size_t duplicates = prepared.clusters.duplicates; duplicates > 0) {
    prepared.run.notes.tell("Copies of a row are held out together; found {}",
                            with_commas(duplicates));
  }
  if (prepared.run.context.on_suspects && !prepared.examples().times.empty()) {
    prepared.run.notes.warn(
        "With `time`, only the latest rows are held out, so only they can be `suspects`");
  }
  if (plan.folds.empty())
    prepared.run.notes.warn(
        "There are too few rows to hold any out, so the model is linear and not calibrated");
}

}  // namespace

void fit_automatic(const Prepared& prepared, ModelParts& model) {
  const Plan plan = make_plan(prepared, model);
  const HeldOut held(prepared, plan);
  check_positive(prepared, held);
  check_validation_data(prepared, held);
  tell_plan(prepared, plan, model);
  begin_checkpoint(prepared);

  TimeBudget budget(prepared.run.context, prepared.run.started, prepared.run.options.time_limit);
  budget.begin("linear model", plan.recipes.empty() ? 0.6 : 0.25);
  std::vector<FittedCandidate> candidates;
  candidates.push_back(fit_linear_path(prepared, plan, held, budget));
  Blend blend{.weights = {1}};
  if (held.size() > 0) {
    // Calibration leaves a loss of about 0.5 / rows even for a flawless model.
    const bool flawless =
        candidates[0].calibration.loss <= negligible_loss(held) * (1 + ratio(250, held.size()));
    if (!plan.recipes.empty() && !flawless) {
      budget.begin("networks", 0.88);
      std::ranges::move(fit_networks(prepared, plan, held, budget), std::back_inserter(candidates));
    }
    const Blend of_linear{
        {1}, Eigen::ArrayXf::Zero(held.prior.size()), candidates[0].calibration.loss};
    blend = choose_blend(held, candidates, of_linear, prepared.run.pool);
  }
  budget.begin("last fit", 0.95);
  if (blend.weights[0] > 0) refit_linear(prepared, plan, budget, candidates[0].members[0]);
  if (budget.hurried()) prepared.run.notes.tell("Training was shortened to meet `time_limit`");
  if (auto& checkpoint = prepared.run.checkpoint; checkpoint && !budget.interrupted())
    checkpoint->finish();

  if (held.size() == 0) {
    model.members = std::move(candidates[0].members);
    model.shares = {1};
    model.decision.offsets = fit_offsets(prepared, held, {});
    return;
  }
  const Logits logits = apply_blend(blend, candidates);
  assemble(blend, candidates, model);
  if (budget.interrupted()) model.members[0].history.outcome = Outcome::interrupted;
  model.decision.offsets = fit_offsets(prepared, held, logits);
  Validation& validation = model.validation;
  validation.rows = held.rows.size();
  validation.method = plan.method;
  const Logits crossed = cross_fitted(held, candidates, logits, prepared.run.pool);
  validation.scores = estimate_scores(prepared, plan, held, logits, crossed, model);
  if (auto caveat = never_held_out(prepared, held.rows))
    model.caveats.push_back(std::move(*caveat));
  validation.quantiles = truth_quantiles(held, held.probabilities(crossed));
  if (prepared.run.context.on_suspects) {
    prepared.run.context.on_suspects(
        find_suspects(held, held.probabilities(logits), prepared.examples()));
  }
}

}  // namespace polytome
