#include "solve/newton.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>

namespace polytome {
namespace {

using cpu::Block;
using cpu::Span;

/// A band is a range of a vector's lines. It has a column per feature, or one for the biases.
using Band = Eigen::Map<Eigen::ArrayXXf>;

/// The Hessian's diagonal is scaled down, as it overstates what common, correlated features need.
constexpr float diagonal_fraction = 0.3F;
constexpr std::size_t most_inner_steps = 250;

/// All sums are over the rows, not means, and are added band by band in order.
class Newton {
 public:
  Newton(cpu::SparseLinear& loss, std::size_t rows, std::span<const float> start, ThreadPool& pool)
      : loss_(loss),
        pool_(pool),
        lines_(loss.layout().inputs() + 1),
        l2_(static_cast<float>(loss.layout().layers()[0].l2 * static_cast<double>(rows))),
        parameters_(loss.layout().size()),
        step_(parameters_.size()),
        residual_(parameters_.size()),
        direction_(parameters_.size()),
        inverse_diagonal_(lines_),
        sums_(loss.bands().size()) {
    loss.layout().pack(start, parameters_.data());
    move(0);
  }

  [[nodiscard]] double value() const { return value_; }
  [[nodiscard]] double right() const { return right_; }
  void publish(std::span<float> out) const {
    loss_.layout().unpack<float>(parameters_.data(), out);
  }

  /// Sets up the next step's equations. Returns the gradient's preconditioned squared norm.
  double find_gradient() {
    loss_.mean_diagonal(inverse_diagonal_.span());
    loss_.for_each_band([&](std::size_t index, Span lines, Block product) {
      auto inverse = inverse_of(lines);
      inverse = 1 / (diagonal_fraction * inverse + penalty(lines)).max(1e-12F);
      band(residual_, lines) =
          -(band(product.data, lines) + penalty(lines) * band(parameters_, lines));
      sums_[index] = weighted_squares(lines);
    });
    return residual_size_ = total();
  }

  /// Runs conjugate gradients until they gain little. Returns the step's predicted decrease.
  double solve(double forcing) {
    double fall = 0;
    float length = 0;
    float beta = 0;
    for (std::size_t count = 1; residual_size_ > 0; ++count) {
      const double squares = each_band([&](Span lines) {
        Band direction = band(direction_, lines);
        Band step = band(step_, lines);
        if (count == 1) step.setZero();
        if (count > 1) step += length * direction;
        direction = band(residual_, lines).rowwise() * inverse_of(lines) + beta * direction;
        return penalty(lines) * direction.square().sum();
      });
      const double curvature = loss_.curvature_along(direction_.data()) + squares;
      length = curvature > 0 ? static_cast<float>(residual_size_ / curvature) : 0;
      const double gain = length * residual_size_ / 2;
      fall += gain;
      // Nash and Sofer's rule stops once the quadratic model improves too slowly.
      if (!(static_cast<double>(count) * gain > forcing * fall) || count == most_inner_steps) break;
      loss_.for_each_band([&](std::size_t index, Span lines, Block product) {
        band(residual_, lines) -=
            length * (band(product.data, lines) + penalty(lines) * band(direction_, lines));
        sums_[index] = weighted_squares(lines);
      });
      const double size = total();
      beta = static_cast<float>(size / std::exchange(residual_size_, size));
    }
    if (residual_size_ > 0) {
      each_band([&](Span lines) {
        band(step_, lines) += length * band(direction_, lines);
        return 0;
      });
    }
    return fall;
  }

  /// Backtracks from the full step. Returns the fraction taken, which is 0 if none helps.
  double search_line(double promised_fall) {
    const double from = value_;
    const double slope = -2 * promised_fall;
    double length = 1;
    double taken = 0;
    for (int tries = 0; tries < 20 && promised_fall > 0; ++tries) {
      move(length - std::exchange(taken, length));
      const double rise = value_ - from;
      const bool hidden = std::max(rise, promised_fall) <= objective_noise * from;
      if (rise <= 0.25 * length * slope || hidden) return length;
      // The next try is the minimum of the fitted parabola.
      const double fraction = -slope * length / (2 * (rise - slope * length));
      length *= std::isfinite(fraction) ? std::clamp(fraction, 0.1, 0.5) : 0.1;
    }
    move(-taken);
    return 0;
  }

 private:
  [[nodiscard]] Band band(float* first_line, Span lines) const {
    return {first_line, static_cast<Eigen::Index>(loss_.stride()),
            static_cast<Eigen::Index>(lines.count)};
  }
  Band band(Buffer<float>& vector, Span lines) const {
    return band(&vector[lines.first * loss_.stride()], lines);
  }
  Eigen::Map<Eigen::Array<float, 1, Eigen::Dynamic>> inverse_of(Span lines) {
    return {&inverse_diagonal_[lines.first], static_cast<Eigen::Index>(lines.count)};
  }
  /// The biases are not penalized, and have the last band to themselves.
  [[nodiscard]] float penalty(Span lines) const { return lines.first + 1 == lines_ ? 0 : l2_; }

  double weighted_squares(Span lines) {
    return (band(residual_, lines).square().colwise().sum() * inverse_of(lines)).sum();
  }

  [[nodiscard]] double total() const { return std::accumulate(sums_.begin(), sums_.end(), 0.0); }

  template <class Work>
  double each_band(const Work& work) {
    const auto run = [&](std::size_t index, std::size_t) {
      sums_[index] = work(loss_.bands()[index]);
    };
    pool_.run(sums_.size(), run, parameters_.size() > 50'000);
    return total();
  }

  /// Adds a fraction of the step to the parameters, and evaluates there.
  void move(double fraction) {
    const double squares = each_band([&](Span lines) {
      Band parameters = band(parameters_, lines);
      if (fraction != 0) parameters += static_cast<float>(fraction) * band(step_, lines);
      return penalty(lines) * parameters.square().sum();
    });
    const Score score = loss_.evaluate(parameters_.data());
    value_ = score.loss + squares / 2;
    right_ = score.right;
  }

  cpu::SparseLinear& loss_;
  ThreadPool& pool_;
  std::size_t lines_;
  float l2_;
  Buffer<float> parameters_;
  Buffer<float> step_;
  Buffer<float> residual_;
  Buffer<float> direction_;
  Buffer<float> inverse_diagonal_;  // [line]
  std::vector<double> sums_;        // [band]
  double value_ = 0;
  double right_ = 0;
  double residual_size_ = 0;
};

}  // namespace

Outcome minimize_sparse(cpu::SparseLinear& loss, std::size_t rows, std::span<float> parameters,
                        double tolerance, std::size_t max_iterations,
                        const OnIteration& on_iteration, ThreadPool& pool,
                        const Resumption& resumption) {
  Newton newton(loss, rows, parameters, pool);
  const double per_row = 1 / static_cast<double>(rows);
  const std::function<void()> publish = [&] { newton.publish(parameters); };
  Outcome outcome = Outcome::not_converged;
  double gradient_size = newton.find_gradient();
  double least_gap = 1;
  double forcing = 0.5;
  std::size_t iteration = 0;
  const auto archive_state = [&](Archive& archive) {
    publish();
    archive("iteration", iteration);
    archive("least_gap", least_gap);
    archive("forcing", forcing);
  };
  if (resumption.restore) resumption.restore(archive_state);
  while (iteration++ < max_iterations) {
    const double promised = newton.solve(forcing);
    const double taken = newton.search_line(promised);
    const double before = std::exchange(gradient_size, newton.find_gradient());
    // What is left shrinks as the gradient's square does, but lies in flatter directions.
    const double left = promised * std::clamp(10 * gradient_size / before, 0.1, 1.0);
    const double gap =
        (promised > 0 ? left : 0) * per_row / std::max(newton.value() * per_row, least_objective);
    const bool only_noise = gap <= objective_noise && (taken == 0 || gap >= least_gap);
    if (gap <= tolerance || only_noise) outcome = Outcome::converged;
    const bool is_last = outcome == Outcome::converged || taken == 0;
    if (!on_iteration({newton.value() * per_row, newton.right() * per_row, gap, publish}))
      outcome = Outcome::interrupted;
    if (is_last) break;
    least_gap = std::min(gap, least_gap);
    forcing = gap < 1e-2 ? 0.2 : 0.5;
    if (resumption.offer) resumption.offer(archive_state);
    if (outcome == Outcome::interrupted) break;
  }
  publish();
  return outcome;
}

}  // namespace polytome
