#include "solve/objective.hpp"

namespace polytome {

double Objective::evaluate(std::span<const float> parameters, std::span<double> gradient) {
  backend_.write(Backend::Vector::parameters, parameters);
  const Score score = backend_.gradient(data_, rows_, gradient);
  const double per_row = 1 / static_cast<double>(rows_.size());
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
