#include "automatic/fold_network.hpp"

#include <numbers>

#include "base/arithmetic.hpp"
#include "fit/members.hpp"

namespace polytome {
namespace {

constexpr double gain_rate = 0.08;

Options options_for(const Prepared& prepared, const Recipe& recipe, const Fold& fold) {
  const std::size_t rows = prepared.totals.feed.count(fold.training);
  return {.optimizer = Optimizer::adamw,
          .batch_size = even_piece(rows, recipe.batch_size, 16),
          .learning_rate = recipe.rate,
          .weight_decay = 0.025,
          .beta1 = 0.9,
          .beta2 = 0.95,
          .epsilon = 1e-9,
          .shuffle = true};
}

}  // namespace

FoldNetwork::FoldNetwork(const Prepared& prepared, const Plan& plan, const HeldOut& held,
                         const Recipe& recipe, const Fold& fold, const KnotPlacer& placer,
                         std::uint64_t seed, std::size_t threads)
    : fold_(fold),
      inputs_(prepared.training.dataset(0), *fold.encoding),
      pool_(threads),
      options_(options_for(prepared, recipe, fold)),
      problem_(problem_of(prepared, fold, inputs_, options_, prepared.run.context, pool_)) {
  options_.lazy = true;
  options_.device = prepared.run.options.device;
  options_.precision = prepared.run.options.precision;
  problem_.seed = seed;
  problem_.training.smoothing = static_cast<float>(recipe.smoothing);
  const FirstEmbedding first = is_given(problem_.training.sparse)
                                   ? FirstEmbedding{.energy = plan.energy}
                                   : placer.place(recipe, fold, seed);
  build(recipe, first, held.prior);
  silence_idle_inputs(problem_.training, fold.training, fold.encoding->mean_squares,
                      member_.network());
  trainer_.emplace(problem_, member_);
  std::ranges::copy(first.gains, backend().gains().begin());
  trainer_->batches().set_rates(rates_, static_cast<float>(gain_rate / recipe.rate));
}

// A layer's weights and steps both scale as 1 / √fan-in, so one rate suits any width. The first
// layer uses its inputs' mean squared norm as fan-in, since most one-hot and text inputs are 0.
void FoldNetwork::build(const Recipe& recipe, const FirstEmbedding& first,
                        const Eigen::ArrayXf& prior) {
  std::vector<Layer> layers;
  std::size_t inputs = problem_.training.width() + first.embedding.sources.size();
  for (const std::size_t units : recipe.hidden) {
    layers.push_back(
        {inputs, units, recipe.activation, layers.empty() ? recipe.input_dropout : recipe.dropout});
    inputs = units;
  }
  layers.push_back(
      {inputs, static_cast<std::size_t>(prior.size()), Activation::linear, recipe.dropout});
  Network& network = member_.network();
  network = random_network(layers, Initializer::by_activation, problem_.seed);
  network.embedding = first.embedding;
  for (const Layer& layer : layers)
    rates_.push_back(1 / std::sqrt(static_cast<float>(layer.inputs)));
  const auto boost = static_cast<float>(std::sqrt(ratio(layers[0].inputs, first.energy)));
  rates_[0] *= boost;
  const std::span parameters(network.parameters);
  for (float& weight : parameters.first(network.weights(0).size())) weight *= boost;
  std::ranges::fill(parameters.last((inputs + 1) * prior.size()), 0.0F);
  std::ranges::copy(prior, parameters.last(prior.size()).begin());
}

void FoldNetwork::advance(double from, double to, std::size_t steps) {
  for (std::size_t step = 0; step < steps; ++step) {
    const double phase = std::lerp(from, to, ratio(static_cast<double>(step) + 0.5, steps));
    const double rise = std::sin(std::numbers::pi * std::pow(phase, 0.8));
    trainer_->batches().step(rise * rise);
  }
}

std::vector<float> FoldNetwork::measure() {
  const std::uint64_t rows = trainer_->batches().rows_taken() - rows_before_;
  rows_before_ += rows;
  const Score cycle = backend().running_score();
  backend().set_running_score({});
  Epoch epoch{.loss = ratio(cycle.loss, rows),
              .accuracy = ratio(cycle.right, rows),
              .learning_rate = options_.learning_rate};
  trainer_->validate(epoch);
  if (std::isfinite(epoch.loss + epoch.validation_loss.value_or(0)))
    member_.history.epochs.push_back(epoch);
  std::vector<float> logits(fold_.validation.size() * member_.network().layers.back().units);
  backend().logits(problem_.validation, fold_.validation, logits);
  return logits;
}

void FoldNetwork::keep() {
  member_.history.kept_epoch = member_.history.epochs.size();
  trainer_->read(member_.network());
}

Member FoldNetwork::finish(Outcome outcome) {
  member_.history.outcome = outcome;
  adopt_scaling(fold_.encoding->scaling, member_.network());
  return std::move(member_);
}

void FoldNetwork::archive_state(Archive& archive) {
  archive.within("kept.", [&] { archive_member(archive, member_); });
  trainer_->archive_state(archive);
  archive("rows_before", rows_before_);
}

std::size_t FoldNetwork::work() const {
  const Network& network = member_.network();
  const std::size_t unused = is_given(problem_.training.sparse) ? network.weights(0).size() : 0;
  return 3 * (network.parameters.size() - unused + unused / 16) * (*options_.batch_size + 16) +
         200'000;
}

}  // namespace polytome
