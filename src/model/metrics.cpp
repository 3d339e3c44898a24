#include "model/metrics.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "data/labels.hpp"

namespace polytome {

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
    if (label < classes_) {
      loss_ -= predictions.log_probabilities[r * classes_ + label];
      ++scored_;
    }
  }
}

void Metrics::add(const Predictions& predictions, std::span<const float> indicators) {
  label_counts_.resize(classes_);
  positive_logits_.resize(classes_);
  negative_logits_.resize(classes_);
  for (std::size_t first = 0; first < indicators.size(); first += classes_) {
    const std::size_t scored_before = scored_;
    bool all_right = true;
    for (std::size_t j = 0, i = first; j < classes_; ++j, ++i) {
      if (std::isnan(indicators[i])) continue;
      const bool actual = indicators[i] > 0.5F;
      const bool predicted = predictions.decisions[i] != 0;
      ++scored_;
      // log σ(−z) = log σ(z) − z
      loss_ -= double{predictions.log_probabilities[i]} - (actual ? 0 : predictions.logits[i]);
      label_counts_[j].actual += actual ? 1 : 0;
      label_counts_[j].predicted += predicted ? 1 : 0;
      label_counts_[j].hits += actual && predicted ? 1 : 0;
      (actual ? positive_logits_ : negative_logits_)[j].push_back(predictions.logits[i]);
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
          .precision = ratio(counts.hits, counts.predicted),
          .recall = ratio(counts.hits, counts.actual),
          .f1 = ratio(2 * counts.hits, counts.actual + counts.predicted)};
}

Evaluation Metrics::finish(const std::vector<std::string>& names) {
  result_.task = task_;
  if (task_ == Task::multilabel) {
    finish_multilabel(names);
  } else {
    finish_single_label(names);
  }
  result_.accuracy = ratio(right_rows_, result_.rows);
  result_.log_loss = scored_ > 0 ? ratio(loss_, scored_) : NAN;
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
  std::size_t commonest = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    result_.per_class.push_back(scores_of(names[i], counts[i]));
    result_.macro_f1 += result_.per_class.back().f1;
    present += counts[i].actual + counts[i].predicted > 0 ? 1 : 0;
    commonest = std::max(commonest, counts[i].actual);
    right_rows_ += counts[i].hits;
    if (i >= classes_) result_.unseen_classes.push_back(names[i]);
  }
  result_.macro_f1 = ratio(result_.macro_f1, present);
  result_.baseline_accuracy = ratio(commonest, result_.rows);
}

void Metrics::finish_multilabel(const std::vector<std::string>& names) {
  Counts all;
  for (std::size_t j = 0; j < label_counts_.size(); ++j) {
    const Counts& counts = label_counts_[j];
    ClassScores& scores = result_.per_class.emplace_back(scores_of(names[j], counts));
    scores.average_precision = average_precision(positive_logits_[j], negative_logits_[j]);
    result_.macro_f1 += ratio(scores.f1, classes_);
    result_.mean_average_precision += ratio(*scores.average_precision, classes_);
    all = {all.hits + counts.hits, all.actual + counts.actual, all.predicted + counts.predicted};
  }
  result_.micro_f1 = ratio(2 * all.hits, all.actual + all.predicted);
  result_.baseline_micro_f1 = ratio(2 * all.actual, all.actual + scored_);
  result_.hamming_loss = ratio(all.actual + all.predicted - 2 * all.hits, scored_);
}

double average_precision(std::vector<float>& positives, std::vector<float>& negatives) {
  std::ranges::sort(positives, std::greater());
  std::ranges::sort(negatives, std::greater());
  double sum = 0;
  std::size_t false_alarms = 0;
  for (std::size_t hits = 0; hits < positives.size();) {
    const std::size_t before = hits;
    const float threshold = positives[hits];
    while (hits < positives.size() && positives[hits] >= threshold) ++hits;
    while (false_alarms < negatives.size() && negatives[false_alarms] >= threshold) ++false_alarms;
    sum += static_cast<double>(hits - before) * ratio(hits, hits + false_alarms);
  }
  return ratio(sum, positives.size());
}

}  // namespace polytome
