#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "fit/problem.hpp"
#include "load/load.hpp"
#include "model/state.hpp"

namespace polytome {

Epoch training_scores(const Model& model, const Arrays& arrays, std::size_t threads) {
  const ModelParts& parts = model.parts();
  if (!parts.shares.empty())
    fail<UsageError>("an automatic model has no one training loss; use evaluate");
  ThreadPool pool(threads);
  Examples examples = load_examples(arrays, {}, &parts, pool, {});
  refuse_unseen_classes(examples, parts);
  Remarks remarks;
  const Encoded encoded(examples.table, model.state().transformer, pool, remarks, model.device());
  Subset all{.examples = &examples,
             .encoded = &encoded,
             .weights = {examples.weights.begin(), examples.weights.end()}};
  for (std::uint32_t row = 0; row < examples.rows(); ++row) all.rows.push_back(row);

  Epoch scores;
  std::size_t first_output = 0;
  for (const Member& member : parts.members) {
    const Network& network = member.network();
    const auto backend = make_backend({.device = model.device()}, network.layers,
                                      head_of(parts.task), 0, pool, form_of(all.dataset(0)));
    backend->write(Backend::Vector::parameters, network.parameters);
    const Score score = backend->score(all.dataset(first_output), all.rows);
    const double fraction = ratio(network.layers.back().units, model.logit_count());
    scores.loss += fraction * (ratio(score.loss, all.rows.size()) + penalty_of(network));
    scores.accuracy += fraction * ratio(score.right, all.rows.size());
    first_output += network.layers.back().units;
  }
  return scores;
}

}  // namespace polytome
