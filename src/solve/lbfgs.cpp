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

  Point(Objective& objective, Eigen::VectorXf at)
      : parameters(std::move(at)), gradient(parameters.size()) {
    value = objective.evaluate({parameters.data(), static_cast<std::size_t>(parameters.size())},
                               span_of(gradient));
  }
};

/// The recent steps and their changes of gradient, which correct the preconditioner.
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

  /// The two-loop recursion.
  [[nodiscard]] Vector direction(const Vector& gradient) const {
    Vector direction = computed(pool_, -gradient);
    const auto assign = [&](const auto& expression) {
      for_each_piece(pool_, direction.size(),
                     [&](Piece piece) { piece(direction) = piece(expression); });
    };
    std::vector<double> shares(pairs_.size());
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      shares[i] = dot(pool_, pairs_[i].step, direction) / pairs_[i].curvature;
      assign(direction - shares[i] * pairs_[i].change);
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
             (shares[i] - dot(pool_, pair.change, direction) / pair.curvature) * pair.step);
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

/// Backtracks from a full step. Where rounding hides the fall in value, the slope decides: a convex
/// function that still slopes down has fallen.
std::optional<Point> search_line(Objective& objective, const Point& from, const Vector& direction) {
  ThreadPool& pool = objective.pool();
  const double slope = dot(pool, from.gradient, direction);
  double length = 1;
  for (int tries = 0; slope < 0 && tries < 30; ++tries) {
    Point to(objective,
             computed(pool, (from.parameters.cast<double>() + length * direction).cast<float>()));
    if (to.parameters == from.parameters) break;
    const double rise = to.value - from.value;
    const bool hidden = std::abs(rise) <= objective_noise * from.value;
    const double end_slope = dot(pool, to.gradient, direction);
    if (end_slope <= (hidden ? -0.8 * slope : 0) || rise <= 1e-4 * length * slope) return to;
    // Go to the lowest point of the parabola through what is known.
    const double share =
        hidden ? slope / (slope - end_slope) : -slope * length / (2 * (rise - slope * length));
    length *= std::isfinite(share) ? std::clamp(share, 0.1, 0.5) : 0.1;
  }
  return std::nullopt;
}

/// With slow progress, one step's fall says little of what is left. The fall over the last part of
/// the run bounds it for any steady rate of convergence that got this far.
double recent_fall(const std::vector<double>& falls) {
  const auto window = static_cast<std::ptrdiff_t>(
      std::min(falls.size(), std::max<std::size_t>(3, falls.size() / 8)));
  return std::accumulate(falls.end() - window, falls.end(), 0.0);
}

}  // namespace

Outcome minimize(Objective& objective, Preconditioner& preconditioner, std::span<float> parameters,
                 double tolerance, std::size_t max_iterations, const OnIteration& on_iteration,
                 const Resumption& resumption) {
  Eigen::Map<Eigen::VectorXf> result(parameters.data(),
                                     static_cast<Eigen::Index>(parameters.size()));
  ThreadPool& pool = objective.pool();
  Corrections memory(preconditioner, pool);
  std::vector<double> falls;
  double smallest_gap = 1;
  std::size_t smallest_gap_at = 0;
  const auto archive_state = [&](Archive& archive) {
    archive("falls", falls);
    archive("smallest_gap", smallest_gap);
    archive("smallest_gap_at", smallest_gap_at);
    memory.archive_state(archive, parameters.size());
    preconditioner.archive_state(archive);
  };
  if (resumption.restore) resumption.restore(archive_state);
  // Where they are cheaper, rough gradients serve until the gap is this small. The rest of the way,
  // and the decision to stop, rest on exact ones.
  const bool starts_rough =
      objective.backend().gains_from_rounding() && !preconditioner.is_precise();
  const double rough_gap = starts_rough ? std::max(tolerance, 10 * objective_noise) : 1;
  objective.set_rough(smallest_gap > rough_gap);
  Point point(objective, result);
  Vector direction = memory.direction(point.gradient);
  const auto relative = [&](double fall) { return fall / std::max(point.value, least_objective); };
  const auto expected_fall = [&] { return -dot(pool, point.gradient, direction) / 2; };
  const auto make_exact = [&] {
    objective.set_rough(false);
    smallest_gap = std::min(smallest_gap, rough_gap);  // A resumed run then goes on exactly too.
    point = Point(objective, result);
    direction = memory.direction(point.gradient);
  };

  while (falls.size() < max_iterations) {
    std::optional<Point> next = search_line(objective, point, direction);
    if (!next && objective.is_rough()) {
      make_exact();
      continue;
    }
    if (!next && !memory.empty()) {
      memory.clear();
      direction = memory.direction(point.gradient);
      continue;
    }
    if (!next) {  // No step helps in float32.
      point = Point(objective, result);
      const double gap = relative(std::abs(expected_fall()));
      if (falls.empty() && !on_iteration({point.value, objective.accuracy(), gap}))
        return Outcome::interrupted;
      return gap <= std::max(tolerance, objective_noise) ? Outcome::converged
                                                         : Outcome::not_converged;
    }
    Vector step = computed(pool, next->parameters.cast<double>() - point.parameters.cast<double>());
    // From the gradients, which stay precise after differences of values have turned to noise.
    falls.push_back(std::abs(dot(pool, point.gradient, step) + dot(pool, next->gradient, step)) /
                    2);
    memory.add(std::move(step), computed(pool, next->gradient - point.gradient));
    point = std::move(*next);
    result = point.parameters;

    direction = memory.direction(point.gradient);
    double gap = relative(std::max(expected_fall(), recent_fall(falls)));
    if (preconditioner.refresh_if_due(falls.size(), gap <= tolerance)) {
      memory.clear();
      direction = memory.direction(point.gradient);
      gap = std::max(gap, relative(expected_fall()));
    }
    if (objective.is_rough() && (gap <= rough_gap || falls.size() > smallest_gap_at + 10)) {
      make_exact();
      gap = std::max(gap, relative(expected_fall()));
    }
    if (!on_iteration({point.value, objective.accuracy(), gap})) return Outcome::interrupted;
    if (gap <= tolerance) return Outcome::converged;
    // A tolerance beyond float32's reach is met once the gap is only noise and no longer shrinks.
    if (gap < smallest_gap) std::tie(smallest_gap, smallest_gap_at) = std::pair(gap, falls.size());
    if (smallest_gap <= objective_noise && falls.size() > smallest_gap_at + 20) {
      return Outcome::converged;
    }
    if (resumption.offer) resumption.offer(archive_state);
  }
  return Outcome::not_converged;
}

}  // namespace polytome
