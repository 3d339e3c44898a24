#include <algorithm>
#include <functional>
#include <map>
#include <ranges>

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
  [[nodiscard]] double whole() const {
    return std::ranges::fold_left(missed, wholes.sum(), std::plus());
  }

  std::string name;
  ArrayXd parts;
  ArrayXd wholes;
  bool is_proportion = true;
  std::vector<double>
      missed;  // Each is the whole of a row that could not be held out, with no part.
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
    std::vector<bool> used(held.size());
    for (Eigen::Index i = 0; i < held.size(); ++i) used[i] = held.part_of(i, 2) == half;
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

/// A class's only row stands for new rows of classes that training has never seen, which the model
/// gets wrong. Returns the weight of each such class, on the scale of the held-out rows.
std::vector<double> lone_weights(const Prepared& prepared, const HeldOut& held) {
  const std::vector<std::uint32_t> rows = lone_rows(prepared, held.rows);
  const Dataset data = prepared.training.dataset(0);
  const double others = ratio(prepared.training.rows.size(), prepared.examples().copies) -
                        static_cast<double>(rows.size());
  std::map<std::int32_t, double> weights;
  for (const std::uint32_t row : rows)
    weights[prepared.examples().class_of(row)] += data.weight(row) * ratio(held.size(), others);
  return {std::from_range, std::views::values(weights)};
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
    const std::vector<double> lone = lone_weights(prepared, held);
    all.push_back({"accuracy", right, ones, true, lone});
    all.push_back(
        {"balanced_accuracy", right * rarity, rarity, true, std::vector<double>(lone.size(), 1)});
    if (positive)
      add_positive(labels == static_cast<int>(*positive),
                   decisions.col(0) == static_cast<int>(*positive));
    const auto cost = [&](int actual, int predicted) -> double {
      return costs[actual * classes + predicted];
    };
    if (!costs.empty())
      all.insert(all.begin(),
                 {"mean_cost", labels.binaryExpr(decisions.col(0), cost), ones, false});
  }
  all.push_back({"log_loss", held.losses(logits).cast<double>(), ones, false});
  for (Quotient& quotient : all) {
    quotient.parts *= held.weights.cast<double>();
    quotient.wholes *= held.weights.cast<double>();
  }
  return all;
}

/// Returns the variance that drift adds to a score of the period to come. It is the variance among
/// four slices of the held-out time, beyond their sampling variance, but at least `sampling`, since
/// so small a drift cannot be ruled out.
double variance_from_drift(const HeldOut& held, const Examples& examples, const Quotient& quotient,
                           double sampling) {
  constexpr Eigen::Index slices = 4;
  std::vector<Eigen::Index> order(std::from_range, std::views::iota(Eigen::Index{0}, held.size()));
  std::ranges::sort(order, {}, [&](Eigen::Index i) { return examples.times[held.rows[i]]; });
  Eigen::Array<double, slices, 2> sums = Eigen::Array<double, slices, 2>::Zero();
  for (const auto [rank, i] : std::views::enumerate(order))
    sums.row(rank * slices / held.size()) += Eigen::Array2d(quotient.parts[i], quotient.wholes[i]);
  if (!(sums.col(1) > 0).all()) return sampling;
  const Eigen::Array4d scores = sums.col(0) / sums.col(1);
  const double spread = (scores - scores.mean()).square().sum() / (slices - 1);
  // The next period lies beyond the last slice, where a trend has gone further than in any of them.
  return std::max(2 * (spread - slices * sampling), sampling);
}

/// The variance is the delta method's, with a cluster as one draw. A proportion gets Wilson's
/// interval for the number of independent rows that would have that variance.
Estimate estimate(const HeldOut& held, const Examples& examples, const Quotient& quotient,
                  const Quotient& baseline, double instability) {
  const double whole = quotient.whole();
  const double value = ratio(quotient.parts.sum(), whole);
  const auto missed = ArrayXd::Map(quotient.missed.data(), std::ssize(quotient.missed));
  Eigen::ArrayX2d sums =
      Eigen::ArrayX2d::Zero(static_cast<Eigen::Index>(held.cluster_count) + missed.size(), 2);
  sums.bottomRows(missed.size()) << -value * missed, missed;
  for (Eigen::Index i = 0; i < held.size(); ++i) {
    sums(held.clusters[i], 0) += quotient.parts[i] - value * quotient.wholes[i];
    sums(held.clusters[i], 1) += quotient.wholes[i];
  }
  const auto draws = static_cast<double>((sums.col(1) > 0).count());
  double variance =
      ratio(sums.col(0).square().sum() * draws, whole * whole * std::max(draws - 1, 1.0));
  variance += examples.times.empty() ? instability * variance
                                     : variance_from_drift(held, examples, quotient, variance);
  const double reach = z_95 * std::sqrt(variance);
  Interval interval{std::max(value - reach, 0.0), value + reach};
  if (quotient.is_proportion) {
    interval =
        wilson_interval(value, variance > 1e-20 ? value * (1 - value) / variance
                                                : ratio(whole * whole, sums.col(1).square().sum()));
  }
  return {quotient.name, value, interval.low, interval.high,
          ratio(baseline.parts.sum(), baseline.whole())};
}

/// How much the members depend on the very rows that they trained on.
struct Overfit {
  /// Each fold trains on the others' rows, so an unstable model's errors are correlated across the
  /// folds. That can double a score's variance, and this fraction of it is added.
  double instability = 0;
  /// A fold's members miss some rows that the model has, so the model may be this much more
  /// accurate.
  double gain = 0;
};

/// `loss` is the log loss with its plain interval.
Overfit overfit_of(const Prepared& prepared, const Plan& plan, const HeldOut& held,
                   const Logits& logits, const ModelParts& model, const Estimate& loss) {
  // Skill that is barely past its margin of error may be an accident of these rows.
  Overfit overfit{
      std::clamp(2 - ratio(loss.baseline - loss.value, loss.high - loss.value), 0.0, 1.0)};
  if (held.task == Task::multilabel) return overfit;
  const Eigen::Map<const Eigen::ArrayXi> labels(held.labels.data(), held.size());
  const auto accuracy_of = [&](const Logits& scored) {
    return (per_row(labels == decisions_of(held.task, {}, scored).col(0)) *
            held.weights.cast<double>())
        .mean();
  };
  double in_training = 0;
  for (const auto& [member, weight] : std::views::zip(model.members, model.shares)) {
    if (const History& history = member.history; history.kept_epoch > 0)
      in_training += weight * history.epochs[history.kept_epoch - 1].accuracy;
  }
  const double accuracy = accuracy_of(logits);
  const double skill =
      std::max(accuracy - accuracy_of(held.prior.transpose().replicate(held.size(), 1)), 0.0);
  const double noise = std::sqrt(ratio(accuracy * (1 - accuracy), held.size())) / 2;
  const double gap = std::max(in_training - accuracy - noise, 0.0);
  const double missed = 1 - ratio(plan.folds[0].training.size(), prepared.training.rows.size());
  return {std::max(overfit.instability, std::min(ratio(2 * gap, gap + skill), 1.0)),
          missed * std::min(skill, gap)};
}

}  // namespace

std::vector<Estimate> estimate_scores(const Prepared& prepared, const Plan& plan,
                                      const HeldOut& held, const Logits& logits,
                                      const Logits& crossed, const ModelParts& model) {
  const DecisionRule& rule = model.decision;
  const auto scores_of = [&](const Logits& scored, const Decisions& decisions) {
    return quotients(prepared, held, scored, decisions, rule.costs);
  };
  // A threshold for a recall suits only the logits that set it. It flatters nothing but that
  // recall.
  const bool sets_recall = prepared.run.options.min_recall.has_value();
  const std::vector<Quotient> fitted = scores_of(logits, decisions_of(held.task, rule, logits));
  std::vector<Quotient> ours =
      scores_of(crossed, unbiased_decisions(prepared, held, sets_recall ? logits : crossed, rule));
  for (const auto& [own, other] : std::views::zip(ours, fitted)) {
    if (sets_recall && held.task != Task::multilabel && own.name != "recall" &&
        own.name != "log_loss")
      own = other;
  }

  // The baseline answers the commonest class or the best fixed set of labels, and for the cost, the
  // cheapest class.
  const Logits rates = held.prior.transpose().replicate(held.size(), 1);
  const DecisionRule blind{held.task == Task::multilabel ? fit_offsets(prepared, held, rates)
                                                         : std::vector<float>()};
  std::vector<Quotient> trivial = scores_of(rates, decisions_of(held.task, blind, rates));
  if (!rule.costs.empty())
    trivial[0] = scores_of(rates, decisions_of(held.task, {{}, rule.costs}, rates))[0];

  const Examples& examples = prepared.examples();
  const auto [instability, gain] =
      overfit_of(prepared, plan, held, logits, model,
                 estimate(held, examples, ours.back(), trivial.back(), 0));
  std::vector<Estimate> scores;
  for (const auto& [own, in_sample, baseline] : std::views::zip(ours, fitted, trivial)) {
    Estimate& score = scores.emplace_back(estimate(held, examples, own, baseline, instability));
    // Cross-fitting errs low by about as much as the blend's own rows err high.
    const double flattery =
        std::max(ratio(in_sample.parts.sum(), in_sample.whole()) - score.value, 0.0);
    if (score.name.ends_with("accuracy")) score.high = std::min(score.high + gain + flattery, 1.0);
  }
  return scores;
}

}  // namespace polytome
