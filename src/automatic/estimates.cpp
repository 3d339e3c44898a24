#include <algorithm>
#include <functional>

#include "automatic/decision_rule.hpp"
#include "automatic/findings.hpp"
#include "base/arithmetic.hpp"
#include "formulas/intervals.hpp"

namespace polytome {
namespace {

using Eigen::ArrayXd;
using Decisions = Eigen::Array<std::int32_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Holds a score of the form Σ parts / Σ wholes, where both sums run over the rows.
struct Quotient {
  std::string name;
  ArrayXd parts;
  ArrayXd wholes;
  bool is_proportion = true;
};

Decisions decisions_of(Task task, const DecisionRule& rule, const Logits& logits) {
  Decisions decisions(logits.rows(), task == Task::multilabel ? logits.cols() : 1);
  cpu::decide(task, rule, view_of(logits), decisions.data());
  return decisions;
}

/// Each half of the clusters is decided by offsets that were fitted on the other.
Decisions unbiased_decisions(const Prepared& prepared, const HeldOut& held, const Logits& logits,
                             DecisionRule rule) {
  Decisions decisions = decisions_of(held.task, rule, logits);
  if (held.task != Task::multilabel && !prepared.run.options.min_recall) return decisions;
  for (const std::uint32_t half : {0, 1}) {
    std::vector<bool> used;
    used.reserve(held.clusters.size());
    for (const std::uint32_t cluster : held.clusters)
      used.push_back((cluster * 0x9e3779b1) >> 31 == half);
    rule.offsets = fit_offsets(prepared, held, logits, used);
    const Decisions crossed = decisions_of(held.task, rule, logits);
    for (Eigen::Index i = 0; i < held.size(); ++i) {
      if (!used[i]) decisions.row(i) = crossed.row(i);
    }
  }
  return decisions;
}

template <class Cells>
ArrayXd per_row(const Cells& cells) {
  return cells.template cast<double>().rowwise().sum();
}

std::vector<Quotient> quotients(const Prepared& prepared, const HeldOut& held, const Logits& logits,
                                const Decisions& decisions, std::span<const float> costs) {
  const std::size_t classes = prepared.examples().classes.size();
  const auto positive = positive_class(prepared.run.options, prepared.examples().classes);
  const ArrayXd ones = ArrayXd::Ones(held.size());
  std::vector<Quotient> all;
  const auto add_positive = [&](const auto& actual, const auto& predicted) {
    all.push_back({"recall", per_row(actual && predicted), per_row(actual)});
    all.push_back({"precision", per_row(actual && predicted), per_row(predicted)});
  };
  if (held.task == Task::multilabel) {
    const auto actual = (held.targets > 0.5F).eval();
    const auto predicted = (held.targets.isFinite() && decisions == 1).eval();
    all.push_back(
        {"micro_f1", 2 * per_row(actual && predicted), per_row(actual) + per_row(predicted)});
    if (positive) add_positive(actual.col(*positive), predicted.col(*positive));
  } else {
    const Eigen::Map<const Eigen::ArrayXi> labels(held.labels.data(), held.size());
    const ArrayXd right = per_row(labels == decisions.col(0));
    std::vector<double> supports(classes);
    for (Eigen::Index i = 0; i < held.size(); ++i) supports[labels[i]] += held.weights[i];
    const ArrayXd rarity = labels.unaryExpr([&](int label) { return 1 / supports[label]; });
    all.push_back({"accuracy", right, ones});
    all.push_back({"balanced_accuracy", right * rarity, rarity});
    if (positive)
      add_positive(labels == static_cast<int>(*positive),
                   decisions.col(0) == static_cast<int>(*positive));
    const auto cost = [&](int actual, int predicted) -> double {
      return costs[actual * classes + predicted];
    };
    if (!costs.empty())
      all.push_back({"mean_cost", labels.binaryExpr(decisions.col(0), cost), ones, false});
  }
  all.push_back({"log_loss", held.losses(logits).cast<double>(), ones, false});
  for (Quotient& quotient : all) {
    quotient.parts *= held.weights.cast<double>();
    quotient.wholes *= held.weights.cast<double>();
  }
  return all;
}

/// The variance is the delta method's, with a cluster as one draw. A proportion gets Wilson's
/// interval for the number of independent rows that would have that variance.
Estimate estimate(const HeldOut& held, const Quotient& quotient, const Quotient& baseline) {
  const double whole = quotient.wholes.sum();
  const double value = ratio(quotient.parts.sum(), whole);
  Eigen::ArrayX2d sums = Eigen::ArrayX2d::Zero(static_cast<Eigen::Index>(held.cluster_count), 2);
  for (Eigen::Index i = 0; i < held.size(); ++i) {
    sums(held.clusters[i], 0) += quotient.parts[i] - value * quotient.wholes[i];
    sums(held.clusters[i], 1) += quotient.wholes[i];
  }
  const auto draws = static_cast<double>((sums.col(1) > 0).count());
  const double variance =
      ratio(sums.col(0).square().sum() * draws, whole * whole * std::max(draws - 1, 1.0));
  const double reach = z_95 * std::sqrt(variance);
  Interval interval{std::max(value - reach, 0.0), value + reach};
  if (quotient.is_proportion) {
    interval =
        wilson_interval(value, variance > 1e-20 ? value * (1 - value) / variance
                                                : ratio(whole * whole, sums.col(1).square().sum()));
  }
  return {quotient.name, value, interval.low, interval.high,
          ratio(baseline.parts.sum(), baseline.wholes.sum())};
}

}  // namespace

std::vector<Estimate> estimate_scores(const Prepared& prepared, const HeldOut& held,
                                      const Logits& logits, const DecisionRule& rule) {
  const Logits rates = held.prior.transpose().replicate(held.size(), 1);
  // The baseline predicts the commonest or cheapest class, or the best fixed set of labels.
  const DecisionRule blind{
      held.task == Task::multilabel ? fit_offsets(prepared, held, rates) : std::vector<float>(),
      rule.costs};
  const auto ours = quotients(prepared, held, logits,
                              unbiased_decisions(prepared, held, logits, rule), rule.costs);
  const auto trivial =
      quotients(prepared, held, rates, decisions_of(held.task, blind, rates), rule.costs);
  std::vector<Estimate> scores;
  scores.reserve(ours.size());
  for (std::size_t i = 0; i < ours.size(); ++i)
    scores.push_back(estimate(held, ours[i], trivial[i]));
  return scores;
}

}  // namespace polytome
