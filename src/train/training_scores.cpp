#include "base/arithmetic.hpp"
#include "data/encoder.hpp"
#include "train/problem.hpp"

namespace polytome {

Epoch training_scores(const Model& model, const Arrays& arrays, std::size_t threads) {
  const ModelParts& parts = model.parts();
  const Examples examples = examples_of(arrays, &parts);
  refuse_unseen_classes(examples, parts);
  Subset all{.examples = &examples,
             .weights = {examples.weights.begin(), examples.weights.end()},
             .scaling = scaling_of(parts.encoder)};
  for (std::uint32_t row = 0; row < examples.features.rows; ++row) all.rows.push_back(row);

  Team team(threads);
  Epoch scores;
  std::size_t first_output = 0;
  for (const Member& member : parts.members) {
    const Network& network = member.network;
    const auto backend = make_cpu_backend(network.layers, head_of(parts.task), 0, team);
    backend->write(Backend::Vector::parameters, network.parameters);
    const Score score = backend->score(all.dataset(first_output), all.rows);
    const double share = ratio(network.layers.back().units, model.logit_count());
    scores.loss += share * (ratio(score.loss, all.rows.size()) + penalty_of(network));
    scores.accuracy += share * ratio(score.right, all.rows.size());
    first_output += network.layers.back().units;
  }
  return scores;
}

}  // namespace polytome
