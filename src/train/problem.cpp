#include "train/problem.hpp"

#include "base/arithmetic.hpp"

namespace polytome {

void Problem::validate(Backend& backend, double penalty, Epoch& epoch) const {
  if (validation_rows.empty()) return;
  const Score score = backend.score(validation, validation_rows);
  epoch.validation_loss = ratio(score.loss, validation_rows.size()) + penalty;
  epoch.validation_accuracy = ratio(score.right, validation_rows.size());
}

double penalty_of(const Network& network) {
  double penalty = 0;
  for (std::size_t l = 0; l < network.layers.size(); ++l) {
    if (network.layers[l].l2 == 0) continue;
    double squares = 0;
    for (const double weight : network.weights(l)) squares += weight * weight;
    penalty += network.layers[l].l2 / 2 * squares;
  }
  return penalty;
}

}  // namespace polytome
