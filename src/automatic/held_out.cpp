#include "automatic/held_out.hpp"

#include <algorithm>

#include "fit/members.hpp"

namespace polytome {

HeldOut::HeldOut(const Prepared& prepared, const Plan& plan) : task(prepared.examples().task) {
  const Subset& source = prepared.held();
  const Dataset data = source.dataset(0);
  std::vector<bool> is_held(source.examples->rows());
  for (const Fold& fold : plan.folds) {
    for (const std::uint32_t row : fold.validation) is_held[row] = true;
  }
  std::ranges::copy_if(source.rows, std::back_inserter(rows),
                       [&](auto row) { return is_held[row]; });

  const std::size_t outputs = prepared.examples().outputs();
  const bool own = prepared.validation.empty();
  cluster_count = own ? prepared.clusters.sizes.size() : rows.size();
  targets.resize(std::ssize(rows), static_cast<Eigen::Index>(outputs));
  weights.resize(size());
  for (Eigen::Index i = 0; i < size(); ++i) {
    clusters.push_back(own ? prepared.clusters.of_row[rows[i]] : i);
    if (task != Task::multilabel) labels.push_back(source.examples->class_of(rows[i]));
    weights[i] = data.weight(rows[i]);
    for (Eigen::Index j = 0; j < targets.cols(); ++j)
      targets(i, j) = data.target(rows[i], j, outputs);
  }
  if (size() > 0) weights /= weights.mean();

  const std::vector<float> rates = class_rate_logits(
      prepared.training.dataset(0), prepared.training.rows, prepared.head(), outputs, true);
  // A label that never occurs is unlikely, not impossible.
  const float bound = std::log(2.0F * static_cast<float>(prepared.training.rows.size()));
  prior = Eigen::Map<const Eigen::ArrayXf>(rates.data(), targets.cols()).max(-bound).min(bound);
}

Logits HeldOut::gather(const Plan& plan, std::span<const std::vector<float>> by_fold) const {
  Logits sums = Logits::Zero(size(), targets.cols());
  Eigen::ArrayXf counts = Eigen::ArrayXf::Zero(size());
  for (std::size_t f = 0; f < by_fold.size(); ++f) {
    const float* logit = by_fold[f].data();
    Eigen::Index i = 0;
    for (const std::uint32_t row : plan.folds[f].validation) {
      while (rows[i] != row) ++i;
      ++counts[i];
      for (Eigen::Index j = 0; j < sums.cols(); ++j) sums(i, j) += *logit++;
    }
  }
  return sums.colwise() / counts.max(1);
}

Logits HeldOut::probabilities(const Logits& logits) const {
  if (task == Task::multilabel) return logits.logistic();
  if (task == Task::binary)
    return (Logits(logits.rows(), 2) << (-logits).logistic(), logits.logistic()).finished();
  const Eigen::ArrayXf largest = logits.rowwise().maxCoeff();
  const Logits exponentials = (logits.colwise() - largest).exp();
  return exponentials.colwise() / exponentials.rowwise().sum().eval();
}

Eigen::ArrayXf HeldOut::losses(const Logits& logits) const {
  if (task != Task::multiclass) {
    const Logits cells = logits.max(0) - targets * logits + (-logits.abs()).exp().log1p();
    const Eigen::ArrayXf known = targets.isFinite().cast<float>().rowwise().sum();
    return targets.isNaN().select(0, cells).rowwise().sum() / known;
  }
  const Logits gaps = logits.colwise() - logits.rowwise().maxCoeff().eval();
  return gaps.exp().rowwise().sum().log() - (targets * gaps).rowwise().sum();
}

}  // namespace polytome
