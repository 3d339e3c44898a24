#include "automatic/blend.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "base/arithmetic.hpp"

namespace polytome {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// Sums the loss of z = prior + Σ θ_t · term_t over the rows, with its derivatives in θ. The terms
/// are each candidate minus the prior, then the prior, then a constant.
class BlendLoss {
 public:
  struct Sums {
    double loss = 0;
    VectorXd gradient;
    MatrixXd hessian;
  };

  BlendLoss(const HeldOut& held, std::span<const Logits* const> candidates, ThreadPool& pool)
      : held_(held), candidates_(candidates), pool_(pool) {}

  [[nodiscard]] Index terms() const { return std::ssize(candidates_) + 2; }

  [[nodiscard]] Sums at(const VectorXd& theta) const {
    const auto block = static_cast<Index>(round_up(8192 / held_.targets.cols() + 1, 16));
    std::vector<Sums> parts(divide_up(held_.size(), block));
    pool_.run(
        parts.size(),
        [&](std::size_t task, std::size_t /*worker*/) {
          const Index first = static_cast<Index>(task) * block;
          parts[task] = of_rows(theta, first, std::min(block, held_.size() - first));
        },
        parts.size() > 2);
    for (const Sums& part : std::span(parts).subspan(1)) {
      parts[0].loss += part.loss;
      parts[0].gradient += part.gradient;
      parts[0].hessian += part.hessian;
    }
    return parts[0];
  }

 private:
  [[nodiscard]] Sums of_rows(const VectorXd& theta, Index first, Index rows) const {
    const Index outputs = held_.targets.cols();
    const bool softmax = held_.task == Task::multiclass;
    const Logits prior = held_.prior.transpose().replicate(rows, 1);
    Eigen::MatrixXf terms(rows * outputs, this->terms());
    const auto term = [&](Index t) { return Eigen::Map<Logits>(&terms(0, t), rows, outputs); };
    for (Index c = 0; c < std::ssize(candidates_); ++c)
      term(c) = candidates_[c]->middleRows(first, rows) - prior;
    term(terms.cols() - 2) = prior;
    term(terms.cols() - 1).setConstant(softmax ? 0 : 1);
    Logits z = prior;
    for (Index t = 0; t < terms.cols(); ++t) z += static_cast<float>(theta[t]) * term(t);

    // As in Platt scaling, the targets are smoothed so that perfect accuracy cannot give certainty.
    const auto truth = held_.targets.middleRows(first, rows);
    const auto doubt = 0.5F / static_cast<float>(held_.size() * (softmax ? 1 : outputs) + 2);
    const Logits y = truth.isNaN().select(0, truth) * (1 - doubt) +
                     doubt / static_cast<float>(softmax ? outputs : 2);
    const Logits weights =
        truth.isFinite().cast<float>().colwise() * held_.weights.segment(first, rows);
    const Head head = head_of(held_.task);
    const Logits p = normalized(head, z);
    const Eigen::ArrayXf losses = cross_entropy(head, z, truth, doubt);
    Sums sums{(losses * held_.weights.segment(first, rows)).sum() *
              static_cast<double>(softmax ? 1 : outputs)};
    // Once a softmax's terms are centered under p, their Hessian is their weighted product.
    for (Index t = 0; softmax && t < terms.cols(); ++t)
      term(t).colwise() -= (p * term(t)).rowwise().sum().eval();
    const Logits curvature = weights * (softmax ? p : Logits(p * (1 - p)));
    const Logits errors = weights * (p - y);
    sums.gradient.resize(terms.cols());
    sums.hessian.resize(terms.cols(), terms.cols());
    for (Index t = 0; t < terms.cols(); ++t) {
      sums.gradient[t] = (errors * term(t)).sum();
      for (Index u = 0; u <= t; ++u)
        sums.hessian(u, t) = sums.hessian(t, u) = (curvature * term(t) * term(u)).sum();
    }
    return sums;
  }

  const HeldOut& held_;
  std::span<const Logits* const> candidates_;
  ThreadPool& pool_;
};

/// Minimizes loss + θ · penalty · θ / 2 by Newton's method. Terms whose `is_free` is 0 stay zero.
VectorXd minimize_blend(const BlendLoss& loss, const MatrixXd& penalty, const VectorXd& is_free,
                        VectorXd theta) {
  const auto at = [&](const VectorXd& point) {
    BlendLoss::Sums sums = loss.at(point);
    sums.loss += point.dot(penalty * point) / 2;
    sums.gradient = is_free.asDiagonal() * (sums.gradient + penalty * point);
    sums.hessian = is_free.asDiagonal() * (sums.hessian + penalty) * is_free.asDiagonal();
    sums.hessian.diagonal().array() += 1 - is_free.array();
    return sums;
  };
  BlendLoss::Sums here = at(theta);
  // Confident mistakes leave the loss with no curvature to steer by; at zero it always has some.
  if (BlendLoss::Sums blind = at(VectorXd::Zero(theta.size())); !(here.loss <= blind.loss)) {
    theta.setZero();
    here = std::move(blind);
  }
  VectorXd step = -here.hessian.ldlt().solve(here.gradient);
  for (int tries = 0; tries < 60 && -step.dot(here.gradient) > 1e-5 * here.loss + 1e-3; ++tries) {
    if (BlendLoss::Sums there = at(theta + step); there.loss < here.loss) {
      theta += step;
      here = std::move(there);
      step = -here.hessian.ldlt().solve(here.gradient);
    } else {
      step /= 4;
    }
  }
  return theta;
}

}  // namespace

Logits Blend::apply(std::span<const Logits* const> candidates) const {
  Logits logits = biases.transpose().replicate(candidates[0]->rows(), 1);
  for (std::size_t c = 0; c < candidates.size(); ++c)
    logits += static_cast<float>(weights[c]) * *candidates[c];
  return logits;
}

Blend fit_blend(const HeldOut& held, std::span<const Logits* const> candidates, ThreadPool& pool) {
  const Index count = std::ssize(candidates);
  const BlendLoss loss(held, candidates, pool);
  // Few rows cannot tell good candidates apart, so their weights are drawn towards each other.
  MatrixXd penalty = MatrixXd::Identity(count + 2, count + 2) * 1e-2;
  penalty.bottomRightCorner(2, 2).diagonal().array() += 4;
  penalty.topLeftCorner(count, count) +=
      10 * (MatrixXd::Identity(count, count).array() - ratio(1, count)).matrix();
  VectorXd theta = VectorXd::Zero(count + 2);
  theta.head(count).setConstant(ratio(1, count));
  VectorXd is_free = VectorXd::Ones(count + 2);
  for (Index lowest = 0;; theta[lowest] = is_free[lowest] = 0) {
    theta = minimize_blend(loss, penalty, is_free, theta);
    if (!(theta.head(count).minCoeff(&lowest) < 0)) break;
  }
  Blend blend;
  double prior = 1 + theta[count];
  for (const double weight : theta.head(count)) prior -= blend.weights.emplace_back(weight);
  blend.biases = static_cast<float>(prior) * held.prior + static_cast<float>(theta[count + 1]);
  blend.loss = (held.losses(blend.apply(candidates)) * held.weights).cast<double>().mean();
  return blend;
}

}  // namespace polytome
