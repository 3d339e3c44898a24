#include "evaluate/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "data/labels.hpp"
#include "formulas/intervals.hpp"
#include "load/targets.hpp"
#include "model/wording.hpp"

namespace polytome {

Metrics::Metrics(const Model& model)
    : task_(model.task()),
      classes_(model.classes().size()),
      costs_(model.parts().decision.costs),
      result_{.rule = describe_decision(model.parts())},
      calibration_(classes_),
      rankings_(classes_, Ranking(std::max<std::size_t>(32'000'000 / classes_, 40'000))),
      rows_by_rank_(classes_) {}

void Metrics::add(const ScoredRows& rows) {
  if (task_ == Task::multilabel) return add(rows.predictions, rows.truth.indicators);
  add(rows.predictions, rows.truth.labels);
}

void Metrics::add(const Predictions& predictions, std::span<const std::int32_t> labels) {
  for (std::size_t r = 0; r < labels.size(); ++r) {
    if (labels[r] == no_label) {
      ++result_.unlabelled_rows;
      continue;
    }
    const auto label = static_cast<std::size_t>(labels[r]);
    if (label >= result_.confusion.size()) {
      result_.confusion.resize(label + 1, std::vector<std::size_t>(classes_));
    }
    ++result_.rows;
    ++result_.confusion[label][predictions.decisions[r]];
    add_probabilities(std::span(predictions.probabilities).subspan(r * classes_, classes_), label,
                      predictions.decisions[r]);
    if (label < classes_) {
      loss_ -= predictions.log_probabilities[r * classes_ + label];
      ++scored_;
    }
  }
}

void Metrics::add_probabilities(std::span<const float> row, std::size_t label, std::size_t answer) {
  const auto likeliest = std::ranges::max_element(row);
  add_forecast(*likeliest, std::cmp_equal(likeliest - row.begin(), label));
  for (std::size_t j = 0; j < classes_; ++j) {
    rankings_[j].add(row[j], j == label);
    calibration_.add(j, row[j], j == label, j == answer);
  }
  if (label >= classes_) return;
  std::size_t rank = 0;
  for (std::size_t j = 0; j < classes_; ++j) {
    rank += std::pair(row[j], j) > std::pair(row[label], label) ? 1 : 0;
    squared_errors_ += std::pow(row[j] - (j == label ? 1.0 : 0.0), 2);
  }
  ++rows_by_rank_[rank];
}

void Metrics::add_forecast(float probability, bool came_true) {
  const auto bin =
      static_cast<std::size_t>(double{probability} * static_cast<double>(bin_sums_.size()));
  ReliabilityBin& sums = bin_sums_.at(std::min(bin, bin_sums_.size() - 1));
  sums = {sums.count + 1, sums.probability + probability, sums.frequency + (came_true ? 1 : 0)};
  ++forecasts_;
}

void Metrics::add(const Predictions& predictions, std::span<const float> indicators) {
  label_counts_.resize(classes_);
  for (std::size_t first = 0; first < indicators.size(); first += classes_) {
    const std::size_t scored_before = scored_;
    bool all_right = true;
    for (std::size_t j = 0, i = first; j < classes_; ++j, ++i) {
      if (std::isnan(indicators[i])) continue;
      const bool actual = indicators[i] > 0.5F;
      const bool predicted = predictions.decisions[i] != 0;
      ++scored_;
      loss_ += label_loss(predictions, i, actual ? 1 : 0);
      label_counts_[j].actual += actual ? 1 : 0;
      label_counts_[j].predicted += predicted ? 1 : 0;
      label_counts_[j].hits += actual && predicted ? 1 : 0;
      rankings_[j].add(predictions.probabilities[i], actual);
      add_forecast(predictions.probabilities[i], actual);
      calibration_.add(j, predictions.probabilities[i], actual, predicted);
      squared_errors_ += std::pow(predictions.probabilities[i] - (actual ? 1.0 : 0.0), 2);
      all_right = all_right && actual == predicted;
    }
    const bool labelled = scored_ > scored_before;
    ++(labelled ? result_.rows : result_.unlabelled_rows);
    right_rows_ += labelled && all_right ? 1 : 0;
  }
}

ClassScores Metrics::scores_of(const std::string& name, const Counts& counts) {
  return {.name = name,
          .support = counts.actual,
          .predicted = counts.predicted,
          .precision = ratio(counts.hits, counts.predicted),
          .recall = ratio(counts.hits, counts.actual),
          .f1 = ratio(2 * counts.hits, counts.actual + counts.predicted)};
}

Evaluation Metrics::finish(const ScoredData& data) {
  const std::vector<std::string>& names = data.classes;
  if (result_.rows == 0) fail("{} has no labelled rows", data.source);
  if (scored_ == 0) {
    refuse_foreign_labels(data.source, std::span(names).subspan(classes_),
                          std::span(names).first(classes_));
  }
  result_.task = task_;
  if (task_ == Task::multilabel) {
    finish_multilabel(names);
  } else {
    finish_single_label(names);
  }
  result_.accuracy = ratio(right_rows_, result_.rows);
  const auto [low, high] = wilson_interval(result_.accuracy, static_cast<double>(result_.rows));
  result_.accuracy_interval = {low, high};
  finish_probabilities();
  if (!costs_.empty()) finish_costs();
  result_.calibration = calibration_.judge(result_);
  return std::move(result_);
}

void Metrics::finish_single_label(const std::vector<std::string>& names) {
  auto& confusion = result_.confusion;
  confusion.resize(names.size());
  std::vector<Counts> counts(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    confusion[i].resize(names.size());
    counts[i].hits = confusion[i][i];
    for (std::size_t j = 0; j < classes_; ++j) {
      counts[i].actual += confusion[i][j];
      counts[j].predicted += confusion[i][j];
    }
  }
  std::size_t present = 0;  // As in scikit-learn, a class that never occurs has no F1 to average.
  std::size_t actual = 0;
  std::size_t commonest = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    result_.per_class.push_back(scores_of(names[i], counts[i]));
    result_.macro_f1 += result_.per_class.back().f1;
    present += counts[i].actual + counts[i].predicted > 0 ? 1 : 0;
    result_.balanced_accuracy += result_.per_class.back().recall;
    actual += counts[i].actual > 0 ? 1 : 0;
    commonest = std::max(commonest, counts[i].actual);
    right_rows_ += counts[i].hits;
    if (i >= classes_) result_.unseen_classes.push_back(names[i]);
  }
  result_.macro_f1 = ratio(result_.macro_f1, present);
  result_.balanced_accuracy = ratio(result_.balanced_accuracy, actual);
  for (const std::size_t k : {2, 3, 5, 10}) {
    if (k >= classes_) break;
    result_.top_k_accuracy[k] =
        ratio(std::accumulate(rows_by_rank_.data(), &rows_by_rank_[k], 0.0), result_.rows);
  }
  result_.baseline_accuracy = ratio(commonest, result_.rows);
}

void Metrics::finish_costs() {
  double total = 0;
  std::vector<double> of_fixed_answers(classes_);
  for (std::size_t i = 0; i < classes_; ++i) {
    for (std::size_t j = 0; j < classes_; ++j) {
      const double cost = costs_[i * classes_ + j];
      total += cost * static_cast<double>(result_.confusion[i][j]);
      of_fixed_answers[j] += cost * static_cast<double>(result_.per_class[i].support);
    }
  }
  result_.mean_cost = ratio(total, scored_);
  result_.baseline_cost = ratio(std::ranges::min(of_fixed_answers), scored_);
}

void Metrics::finish_multilabel(const std::vector<std::string>& names) {
  Counts all;
  for (std::size_t j = 0; j < label_counts_.size(); ++j) {
    const Counts& counts = label_counts_[j];
    result_.macro_f1 +=
        ratio(result_.per_class.emplace_back(scores_of(names[j], counts)).f1, classes_);
    all = {all.hits + counts.hits, all.actual + counts.actual, all.predicted + counts.predicted};
  }
  result_.micro_f1 = ratio(2 * all.hits, all.actual + all.predicted);
  result_.baseline_micro_f1 = ratio(2 * all.actual, all.actual + scored_);
  result_.hamming_loss = ratio(all.actual + all.predicted - 2 * all.hits, scored_);
}

void Metrics::finish_probabilities() {
  std::size_t with_area = 0;
  std::size_t with_precision = 0;
  for (std::size_t j = 0; j < std::min(classes_, result_.per_class.size()); ++j) {
    ClassScores& scores = result_.per_class[j];
    rankings_[j].finish(scores);
    if (task_ == Task::binary && j == 0) continue;
    with_area += scores.roc_auc ? 1 : 0;
    with_precision += scores.support > 0 ? 1 : 0;
    result_.roc_auc += scores.roc_auc.value_or(0);
    result_.average_precision += *scores.average_precision;
  }
  // For multi-label, scikit-learn counts a label that never occurs as 0.
  if (task_ == Task::multilabel) with_precision = classes_;
  const auto mean = [](double sum, std::size_t count) {
    return count > 0 ? ratio(sum, count) : NAN;
  };
  result_.roc_auc = mean(result_.roc_auc, with_area);
  result_.average_precision = mean(result_.average_precision, with_precision);
  if (task_ == Task::multilabel) result_.mean_average_precision = result_.average_precision;
  result_.log_loss = mean(loss_, scored_);
  result_.brier_score = mean(squared_errors_, task_ == Task::binary ? 2 * scored_ : scored_);
  for (const auto& [count, probability, frequency] : bin_sums_) {
    if (count == 0) continue;
    result_.calibration_error += ratio(std::abs(probability - frequency), forecasts_);
    result_.reliability.push_back({count, ratio(probability, count), ratio(frequency, count)});
  }
}

}  // namespace polytome
