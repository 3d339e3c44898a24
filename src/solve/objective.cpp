#include "solve/objective.hpp"

#include <utility>

#include "solve/pieces.hpp"

namespace polytome {

double Objective::evaluate(std::span<const float> parameters, std::span<double> gradient) {
  backend_.write(Backend::Vector::parameters, parameters);
  Score score;
  bool is_first = true;
  for (std::size_t index = 0; index < feed_.windows(); ++index) {
    const auto [data, rows] = feed_.window({data_, rows_}, std::nullopt, index);
    if (rows.empty()) continue;
    if (std::exchange(is_first, false)) {
      score = backend_.gradient(data, rows, gradient);
      continue;
    }
    part_.resize(gradient.size());
    score += backend_.gradient(data, rows, part_);
    std::ranges::transform(gradient, part_, gradient.begin(), std::plus());
  }
  if (is_first) std::ranges::fill(gradient, 0.0);
  if (feed_.group != nullptr) {
    std::array sums{score.loss, score.right};
    feed_.group->sum(gradient);
    feed_.group->sum(sums);
    score = {sums[0], sums[1]};
  }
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
