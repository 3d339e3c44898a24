#include "solve/objective.hpp"

#include <utility>

#include "solve/pieces.hpp"

namespace polytome {

Score Objective::sum(Derivative derivative, std::span<double> out) const {
  Score score;
  std::vector<double> part;
  bool is_first = true;
  for (std::size_t index = 0; index < feed_.windows(); ++index) {
    const auto [data, rows] = feed_.window({data_, rows_}, std::nullopt, index);
    if (rows.empty()) continue;
    if (std::exchange(is_first, false)) {
      score = backend_.differentiate(data, rows, derivative, out);
      continue;
    }
    part.resize(out.size());
    score += backend_.differentiate(data, rows, derivative, part);
    std::ranges::transform(out, part, out.begin(), std::plus());
  }
  if (is_first) std::ranges::fill(out, 0.0);
  if (feed_.group == nullptr) return score;
  std::array sums{score.loss, score.right};
  feed_.group->sum(out);
  feed_.group->sum(sums);
  return {sums[0], sums[1]};
}

std::vector<double> Objective::mean_curvatures() const {
  std::vector<double> means((layer_.inputs + 1) * layer_.units);
  std::ignore = sum(Derivative::curvature, means);
  for (double& mean : means) mean /= static_cast<double>(row_count());
  return means;
}

double Objective::evaluate(std::span<const float> parameters, std::span<double> gradient) {
  backend_.write(Backend::Vector::parameters, parameters);
  const Score score = sum(is_rough_ ? Derivative::rough_gradient : Derivative::gradient, gradient);
  const double per_row = 1 / static_cast<double>(row_count());
  const std::size_t weights = layer_.inputs * layer_.units;
  const double squares = sum_over_pieces(pool_, gradient.size(), [&](Piece piece) {
    double sum = 0;
    for (std::size_t i = piece.first; i < piece.first + piece.count; ++i) {
      const double weight = i < weights ? parameters[i] : 0;
      sum += weight * weight;
      gradient[i] = gradient[i] * per_row + layer_.l2 * weight;
    }
    return sum;
  });
  accuracy_ = score.right * per_row;
  return score.loss * per_row + layer_.l2 / 2 * squares;
}

}  // namespace polytome
