#include "fit/problem.hpp"

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace polytome {

Dataset Subset::dataset(std::size_t first_output) const {
  if (empty()) return {};
  Dataset data = encoded->dataset();
  data.labels = examples->labels.span();
  data.targets = examples->targets.empty() ? nullptr : examples->targets.data();
  data.target_stride = examples->outputs();
  data.weights = weights;
  data.positive_weights = positive_weights;
  return data.from_output(first_output);
}

void refuse_unseen_classes(const Examples& examples, const ModelParts& model) {
  const auto unseen = std::span(examples.classes).subspan(model.classes.size());
  if (unseen.empty()) return;
  fail("{} has classes that the model lacks: {}", examples.source(), quote_some(unseen));
}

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
