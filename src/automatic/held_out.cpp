#include "automatic/held_out.hpp"

#include <algorithm>

#include "backend/cpu/kernels.hpp"
#include "fit/members.hpp"

namespace polytome {
namespace {

/// Returns a copy whose columns are whole SIMD vectors, as the kernels need.
Logits padded(const Logits& values) {
  const auto rows = static_cast<Eigen::Index>(round_up(values.rows(), cpu::line_floats));
  Logits copy(rows, values.cols());
  copy.topRows(values.rows()) = values;
  copy.bottomRows(rows - values.rows()).setZero();
  return copy;
}

cpu::Block block_of(Logits& values) {
  return {values.data(), static_cast<std::size_t>(values.rows())};
}

/// One outlier can give a row logits in the millions, and that row alone would then set the
/// temperature. So no row's logits spread more than five times as far as those of most rows.
void tame_outliers(Task task, Logits& logits) {
  if (logits.rows() == 0) return;
  const Eigen::ArrayXf spreads =
      task == Task::multiclass ? (logits.rowwise().maxCoeff() - logits.rowwise().minCoeff()).eval()
                               : logits.abs().rowwise().maxCoeff().eval();
  if (!spreads.allFinite()) return;
  std::vector<float> sorted(spreads.begin(), spreads.end());
  const auto usual = sorted.begin() + (logits.rows() - 1) * 19 / 20;
  std::ranges::nth_element(sorted, usual);
  const float most = std::max(5 * *usual, 10.0F);
  logits.colwise() *= most / spreads.max(most);
}

}  // namespace

Logits normalized(Head head, const Logits& logits) {
  Logits in = padded(logits);
  Logits out(in.rows(), in.cols());
  cpu::kernels().normalize(head, false, block_of(in), block_of(out), in.cols(), in.rows());
  return out.topRows(logits.rows());
}

Eigen::ArrayXf cross_entropy(Head head, const Logits& logits, const Logits& targets,
                             float smoothing) {
  Logits in = padded(logits);
  Logits truth = padded(targets);
  Logits deltas(in.rows(), in.cols());
  Eigen::ArrayX3f per_row = Eigen::ArrayX3f::Ones(in.rows(), 3);
  cpu::kernels().loss({.head = head,
                       .outputs = static_cast<std::size_t>(in.cols()),
                       .rows = static_cast<std::size_t>(in.rows()),
                       .logits = block_of(in),
                       .targets = block_of(truth),
                       .weights = per_row.col(0).data(),
                       .smoothing = smoothing,
                       .deltas = block_of(deltas),
                       .losses = per_row.col(1).data(),
                       .accuracy = per_row.col(2).data()});
  return per_row.col(1).head(logits.rows());
}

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
  const bool own = !prepared.run.context.validation;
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
  sums.colwise() /= counts.max(1);
  tame_outliers(task, sums);
  return sums;
}

Logits HeldOut::probabilities(const Logits& logits) const {
  if (task != Task::binary) return normalized(head_of(task), logits);
  return normalized(Head::sigmoid, (Logits(logits.rows(), 2) << -logits, logits).finished());
}

Eigen::ArrayXf HeldOut::losses(const Logits& logits) const {
  const Eigen::ArrayXf known = targets.isFinite().cast<float>().rowwise().mean();
  return cross_entropy(head_of(task), logits, targets) / known;
}

}  // namespace polytome
