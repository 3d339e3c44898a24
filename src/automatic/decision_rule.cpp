#include "automatic/decision_rule.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "data/labels.hpp"

namespace polytome {
namespace {

/// Sums the weights of negative and of positive targets in each narrow band of logits.
class LogitCounts {
 public:
  static constexpr Eigen::Index bands = 240;

  void add(float logit, bool positive, float weight) {
    const float band = std::clamp(std::floor((logit - lowest) / width), 0.0F, bands - 1.0F);
    counts_(static_cast<Eigen::Index>(band), positive ? 1 : 0) += weight;
  }
  void operator+=(const LogitCounts& other) { counts_ += other.counts_; }
  [[nodiscard]] double positives() const { return counts_.col(1).sum(); }

  /// Returns the threshold with the best score(hits, predicted), smoothed over its neighbours.
  template <class Score>
  [[nodiscard]] std::pair<float, double> best(const Score& score) const {
    constexpr Eigen::Index reach = 4;
    Eigen::ArrayXd scores(bands);
    Eigen::Array2d above = Eigen::Array2d::Zero();
    for (Eigen::Index band = bands; band-- > 0;) {
      above += counts_.row(band);
      scores[band] = score(above[1], above.sum());
    }
    std::pair<float, double> found{0, -INFINITY};
    for (Eigen::Index band = reach; band + reach < bands; ++band) {
      const double mean = scores.segment(band - reach, 2 * reach + 1).mean();
      const float threshold = lowest + width * static_cast<float>(band);
      const bool ties = std::abs(mean - found.second) < 1e-12;
      if (ties ? threshold <= 0 : mean > found.second) found = {threshold, mean};
    }
    return found;
  }

 private:
  static constexpr float lowest = -9;
  static constexpr float width = 0.05F;

  Eigen::ArrayX2d counts_ = Eigen::ArrayX2d::Zero(bands, 2);
};

std::vector<float> offsets_for_f1(const HeldOut& held, const Logits& logits,
                                  const std::vector<bool>& used) {
  std::vector<LogitCounts> labels(logits.cols());
  LogitCounts all;
  for (Eigen::Index j = 0; j < logits.cols(); ++j) {
    for (Eigen::Index i = 0; i < logits.rows(); ++i) {
      if (std::isnan(held.targets(i, j)) || (!used.empty() && !used[i])) continue;
      labels[j].add(logits(i, j), held.targets(i, j) > 0.5F, held.weights[i]);
    }
    all += labels[j];
  }
  const double positives = all.positives();
  const auto shared = all.best(
      [&](double hits, double predicted) { return ratio(2 * hits, predicted + positives); });
  std::vector<float> offsets;
  for (const LogitCounts& label : labels) {
    // A label raises the overall F1 where 2 · hits − F1 · predicted rises.
    const float own = label
                          .best([&](double hits, double predicted) {
                            return 2 * hits - shared.second * predicted;
                          })
                          .first;
    const double trust = label.positives() / (label.positives() + 300);
    offsets.push_back(-std::lerp(shared.first, own, static_cast<float>(trust)));
  }
  return offsets;
}

/// Raises one offset until a new row of that class is found with at least this probability.
void reach_recall(const HeldOut& held, const Logits& logits, const std::vector<bool>& used,
                  std::size_t positive, double recall, std::vector<float>& offsets) {
  const bool binary = held.task == Task::binary;
  const auto output = static_cast<Eigen::Index>(binary ? 0 : positive);
  const float sign = binary && positive == 0 ? -1 : 1;
  const Logits chances = held.probabilities(logits);
  std::vector<float> margins;                   // Each positive row has one.
  std::vector<std::pair<float, double>> every;  // Every row has a margin and P(positive).
  double expected = 0;
  for (Eigen::Index i = 0; i < logits.rows(); ++i) {
    if (!used.empty() && !used[i]) continue;
    float rival = held.task == Task::multiclass ? -INFINITY : 0;
    for (Eigen::Index j = 0; held.task == Task::multiclass && j < logits.cols(); ++j) {
      if (j != output) rival = std::max(rival, logits(i, j) + offsets[j]);
    }
    const float margin = sign * (logits(i, output) + offsets[output]) - rival;
    expected += every.emplace_back(margin, chances(i, static_cast<Eigen::Index>(positive))).second;
    if (held.is_of_class(i, positive)) margins.push_back(margin);
  }
  if (margins.empty()) return;
  std::ranges::sort(margins);
  const auto misses =
      static_cast<std::size_t>((1 - recall) * static_cast<double>(margins.size() + 1));
  float lowest_found = margins[std::clamp<std::size_t>(misses, 1, margins.size()) - 1];
  if (misses == 0) {
    // There are too few rows to count misses on, so the probabilities say how many to expect.
    std::ranges::sort(every);
    double allowed = (1 - recall) * expected;
    const auto first_kept =
        std::ranges::find_if(every, [&](const auto& row) { return (allowed -= row.second) < 0; });
    if (first_kept != every.end()) lowest_found = std::min(lowest_found, first_kept->first);
  }
  offsets[output] += sign * std::max(1e-4F - lowest_found, 0.0F);
}

}  // namespace

std::optional<std::size_t> positive_class(const Options& options,
                                          const std::vector<std::string>& classes) {
  if (!options.positive) return std::nullopt;
  const auto found = static_cast<std::size_t>(LabelIndex(classes)(*options.positive));
  if (found < classes.size()) return found;
  fail("`positive` is {}, but the classes are {}", quote(*options.positive), quote_some(classes));
}

void check_positive(const Prepared& prepared, const HeldOut& held) {
  const auto positive = positive_class(prepared.run.options, prepared.examples().classes);
  const auto recall = prepared.run.options.min_recall;
  if (!recall) return;
  std::size_t rows = 0;
  for (Eigen::Index i = 0; i < held.size(); ++i) rows += held.is_of_class(i, *positive) ? 1 : 0;
  if (rows == 0) fail("no held-out row has the `positive` class, so its recall cannot be set");
  const auto needed = static_cast<std::size_t>(std::ceil(*recall / (1 - *recall) - 1e-9));
  if (rows >= needed) return;
  prepared.run.notes.warn(
      "A recall of {} takes {} of {} to confirm, and there are {}; the threshold rests on the "
      "model's own probabilities",
      *recall, count_of(needed, "held-out row"), quote(*prepared.run.options.positive), rows);
}

std::vector<float> fit_offsets(const Prepared& prepared, const HeldOut& held, const Logits& logits,
                               const std::vector<bool>& used) {
  const bool tunes = held.task == Task::multilabel && held.size() > 0;
  const std::span<const float> weights = prepared.totals.class_weights.given;
  if (!tunes && weights.empty() && !prepared.run.options.min_recall) return {};
  std::vector<float> offsets =
      tunes ? offsets_for_f1(held, logits, used) : std::vector<float>(held.prior.size());
  const auto log_weight = [&](std::size_t j) { return std::log(std::max(weights[j], 1e-30F)); };
  for (std::size_t j = 0; j < offsets.size() && !weights.empty(); ++j) {
    if (held.task == Task::binary) {
      offsets[j] = log_weight(1) - log_weight(0);
    } else if (weights[j] != 1) {
      offsets[j] = log_weight(j);
    }
  }
  if (const auto recall = prepared.run.options.min_recall) {
    reach_recall(held, logits, used,
                 *positive_class(prepared.run.options, prepared.examples().classes), *recall,
                 offsets);
  }
  return offsets;
}

}  // namespace polytome
