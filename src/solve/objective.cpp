#include "solve/objective.hpp"

namespace polytome {

double Objective::evaluate(std::span<const float> parameters, std::span<double> gradient) {
  backend_.write(Backend::Vector::parameters, parameters);
  Score score;
  std::ranges::fill(gradient, 0.0);
  part_.resize(gradient.size());
  for (std::size_t index = 0; index < feed_.windows(); ++index) {
    const auto [data, rows] = feed_.window({data_, rows_}, std::nullopt, index);
    if (rows.empty()) continue;
    score += backend_.gradient(data, rows, part_);
    std::ranges::transform(gradient, part_, gradient.begin(), std::plus());
  }
  if (feed_.group != nullptr) {
    std::array sums{score.loss, score.right};
    feed_.group->sum(gradient);
    feed_.group->sum(sums);
    score = {sums[0], sums[1]};
  }
  const double per_row = 1 / static_cast<double>(row_count());
  for (double& slope : gradient) slope *= per_row;
  double squares = 0;
  for (std::size_t i = 0; i < layer_.inputs * layer_.units; ++i) {
    const double weight = parameters[i];
    squares += weight * weight;
    gradient[i] += layer_.l2 * weight;
  }
  accuracy_ = score.right * per_row;
  return score.loss * per_row + layer_.l2 / 2 * squares;
}

}  // namespace polytome
