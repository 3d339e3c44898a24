#include "solve/lbfgs.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <optional>

#include "solve/pieces.hpp"

namespace polytome {
namespace {

using Vector = Eigen::VectorXd;

std::span<double> span_of(Vector& vector) {
  return {vector.data(), static_cast<std::size_t>(vector.size())};
}

double dot(ThreadPool& pool, const Vector& a, const Vector& b) {
  return sum_over_pieces(pool, a.size(), [&](Piece piece) { return piece(a).dot(piece(b)); });
}

/// Evaluates an Eigen expression of vectors.
template <class Expression>
auto computed(ThreadPool& pool, const Expression& expression) {
  typename Expression::PlainObject result(expression.size());
  for_each_piece(pool, result.size(), [&](Piece piece) { piece(result) = piece(expression); });
  return result;
}

struct Point {
  Eigen::VectorXf parameters;
  Vector gradient;
  double value = 0;
  double length = 1;  // The step that led here was this fraction of the full step.

  Point() = default;
  Point(Objective& objective, Eigen::VectorXf at)
      : parameters(std::move(at)), gradient(parameters.size()) {
    value = objective.evaluate({parameters.data(), static_cast<std::size_t>(parameters.size())},
                               span_of(gradient));
  }
};

/// Holds the recent steps and their changes in gradient, which correct the preconditioner.
class Corrections {
 public:
  Corrections(Preconditioner& preconditioner, ThreadPool& pool)
      : preconditioner_(preconditioner), pool_(pool) {}

  void clear() { pairs_.clear(); }
  [[nodiscard]] bool empty() const { return pairs_.empty(); }

  void add(Vector step, Vector change) {
    const double curvature = dot(pool_, step, change);
    if (!(curvature > 0)) return;
    if (pairs_.size() == depth) pairs_.pop_front();
    pairs_.push_back({std::move(step), std::move(change), curvature});
  }

  void archive_state(Archive& archive, std::size_t size) {
    std::size_t count = pairs_.size();
    archive("pairs", count);
    pairs_.resize(std::min(count, depth));
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      for (const auto& [name, vector] :
           {std::pair("step", &pairs_[i].step), {"change", &pairs_[i].change}}) {
        std::vector<double> values(vector->begin(), vector->end());
        values.resize(size);
        archive(fmt::format("pairs.{}.{}", i, name), values);
        *vector = Vector::Map(values.data(), std::ssize(values));
      }
      archive(fmt::format("pairs.{}.curvature", i), pairs_[i].curvature);
    }
  }

  /// Returns the search direction, by the two-loop recursion.
  [[nodiscard]] Vector direction(const Vector& gradient) const {
    Vector direction = computed(pool_, -gradient);
    const auto assign = [&](const auto& expression) {
      for_each_piece(pool_, direction.size(),
                     [&](Piece piece) { piece(direction) = piece(expression); });
    };
    std::vector<double> alphas(pairs_.size());
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      alphas[i] = dot(pool_, pairs_[i].step, direction) / pairs_[i].curvature;
      assign(direction - alphas[i] * pairs_[i].change);
    }
    preconditioner_.apply(span_of(direction));
    if (!pairs_.empty()) {
      Vector solved = computed(pool_, pairs_.back().change);
      preconditioner_.apply(span_of(solved));
      assign(direction * (pairs_.back().curvature / dot(pool_, solved, pairs_.back().change)));
    }
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      const Pair& pair = pairs_[i];
      assign(direction +
             (alphas[i] - dot(pool_, pair.change, direction) / pair.curvature) * pair.step);
    }
    return direction;
  }

 private:
  static constexpr std::size_t depth = 10;

  struct Pair {
    Vector step;
    Vector change;
    double curvature;
  };

  Preconditioner& preconditioner_;
  ThreadPool& pool_;
  std::deque<Pair> pairs_;
};

/// Backtracks from a full step. Where rounding hides the decrease in value, the slope decides: a
/// convex function that still slopes down has decreased.
std::optional<Point> search_line(Objective& objective, const Point& from, const Vector& direction) {
  ThreadPool& pool = objective.pool();
  const double slope = dot(pool, from.gradient, direction);
  double length = 1;
  for (int tries = 0; slope < 0 && tries < 30; ++tries) {
    Point to(objective,
             computed(pool, (from.parameters.cast<double>() + length * direction).cast<float>()));
    if (to.parameters == from.parameters) break;
    to.length = length;
    const double rise = to.value - from.value;
    const bool hidden = std::abs(rise) <= objective_noise * from.value;
    const double end_slope = dot(pool, to.gradient, direction);
    if (end_slope <= (hidden ? -0.8 * slope : 0) || rise <= 1e-4 * length * slope) return to;
    // The next try is the minimum of the parabola that fits the known values and slopes.
    const double fraction =
        hidden ? slope / (slope - end_slope) : -slope * length / (2 * (rise - slope * length));
    length *= std::isfinite(fraction) ? std::clamp(fraction, 0.1, 0.5) : 0.1;
  }
  return std::nullopt;
}

/// With slow progress, one step's decrease says little about the remaining gap. The decrease over
/// the last part of the run bounds the gap for any steady rate of convergence that got this far.
double recent_fall(const std::vector<double>& falls) {
  const auto window = static_cast<std::ptrdiff_t>(
      std::min(falls.size(), std::max<std::size_t>(3, falls.size() / 8)));
  return std::accumulate(falls.end() - window, falls.end(), 0.0);
}

/// The state of a run between its iterations.
class Descent {
 public:
  Descent(Objective& objective, Preconditioner& preconditioner, std::span<float> parameters,
          double tolerance)
      : objective_(objective),
        preconditioner_(preconditioner),
        pool_(objective.pool()),
        result_(parameters.data(), std::ssize(parameters)),
        tolerance_(tolerance),
        memory_(preconditioner, pool_) {}

  void archive_state(Archive& archive) {
    archive("falls", falls_);
    archive("smallest_gap", smallest_gap_);
    archive("smallest_gap_at", smallest_gap_at_);
    memory_.archive_state(archive, result_.size());
    preconditioner_.archive_state(archive);
  }

  /// Low-precision gradients are used, if they are cheaper, until the gap is small. The remaining
  /// steps and the decision to stop use exact ones.
  void start() {
    if (objective_.backend().gains_from_rounding() && !preconditioner_.is_precise())
      rough_gap_ = std::max(tolerance_, 10 * objective_noise);
    objective_.set_rough(smallest_gap_ > rough_gap_);
    evaluate();
  }

  /// Takes a step, and returns the relative gap that is left. Returns nothing if no step helps in
  /// float32.
  std::optional<double> step() {
    std::optional<Point> next;
    while (!(next = search_line(objective_, point_, direction_))) {
      if (objective_.is_rough()) {
        make_exact();
      } else if (!memory_.empty()) {
        forget();
      } else {
        evaluate();
        return std::nullopt;
      }
    }
    move_to(std::move(*next));
    double gap = relative(std::max(expected_fall(), recent_fall(falls_)));
    if (preconditioner_.refresh_if_due(falls_.size(), gap <= tolerance_)) {
      forget();
      gap = std::max(gap, expected_gap());
    }
    if (objective_.is_rough() && (gap <= rough_gap_ || falls_.size() > smallest_gap_at_ + 10)) {
      make_exact();
      gap = std::max(gap, expected_gap());
    }
    if (gap < smallest_gap_) {
      smallest_gap_ = gap;
      smallest_gap_at_ = falls_.size();
    }
    return gap;
  }

  /// Returns whether the gap is noise and no longer shrinks, which meets any smaller tolerance.
  [[nodiscard]] bool has_reached_noise() const {
    return smallest_gap_ <= objective_noise && falls_.size() > smallest_gap_at_ + 20;
  }
  [[nodiscard]] std::size_t iterations() const { return falls_.size(); }
  [[nodiscard]] double value() const { return point_.value; }
  [[nodiscard]] double expected_gap() const { return relative(expected_fall()); }

 private:
  [[nodiscard]] double relative(double fall) const {
    return fall / std::max(point_.value, least_objective);
  }
  [[nodiscard]] double expected_fall() const {
    return -dot(pool_, point_.gradient, direction_) / 2;
  }

  void evaluate() {
    point_ = Point(objective_, result_);
    direction_ = memory_.direction(point_.gradient);
  }

  void forget() {
    memory_.clear();
    direction_ = memory_.direction(point_.gradient);
  }

  void make_exact() {
    objective_.set_rough(false);
    smallest_gap_ = std::min(smallest_gap_, rough_gap_);  // A resumed run then stays exact too.
    evaluate();
  }

  void move_to(Point next) {
    Vector step =
        computed(pool_, next.parameters.cast<double>() - point_.parameters.cast<double>());
    // The gradients still give the decrease precisely when differences of values are only noise.
    falls_.push_back(std::abs(dot(pool_, point_.gradient, step) + dot(pool_, next.gradient, step)) /
                     2);
    // A step that was cut very short shows that the preconditioner missed some curvature. Its small
    // decrease is then no sign of convergence, so the predicted decrease replaces it.
    if (next.length < 0.01) falls_.back() = std::min(expected_fall(), point_.value);
    memory_.add(std::move(step), computed(pool_, next.gradient - point_.gradient));
    point_ = std::move(next);
    result_ = point_.parameters;
    direction_ = memory_.direction(point_.gradient);
  }

  Objective& objective_;
  Preconditioner& preconditioner_;
  ThreadPool& pool_;
  Eigen::Map<Eigen::VectorXf> result_;
  double tolerance_;
  double rough_gap_ = 1;
  Corrections memory_;
  Point point_;
  Vector direction_;
  std::vector<double> falls_;  // The objective fell by this much in each iteration.
  double smallest_gap_ = 1;
  std::size_t smallest_gap_at_ = 0;
};

}  // namespace

Outcome minimize(Objective& objective, Preconditioner& preconditioner, std::span<float> parameters,
                 double tolerance, std::size_t max_iterations, const OnIteration& on_iteration,
                 const Resumption& resumption) {
  Descent descent(objective, preconditioner, parameters, tolerance);
  const auto archive_state = [&](Archive& archive) { descent.archive_state(archive); };
  const auto report = [&](double gap) {
    return on_iteration({descent.value(), objective.accuracy(), gap});
  };
  if (resumption.restore) resumption.restore(archive_state);
  descent.start();
  while (descent.iterations() < max_iterations) {
    const std::optional<double> gap = descent.step();
    if (!gap) {
      const double left = std::abs(descent.expected_gap());
      if (descent.iterations() == 0 && !report(left)) return Outcome::interrupted;
      return left <= std::max(tolerance, objective_noise) ? Outcome::converged
                                                          : Outcome::not_converged;
    }
    const bool goes_on = report(*gap);
    const bool has_converged = *gap <= tolerance || descent.has_reached_noise();
    if (!has_converged && resumption.offer) resumption.offer(archive_state);
    if (!goes_on) return Outcome::interrupted;
    if (has_converged) return Outcome::converged;
  }
  return Outcome::not_converged;
}

}  // namespace polytome
