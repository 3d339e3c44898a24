#include <algorithm>
#include <numbers>
#include <numeric>

#include "automatic/candidate.hpp"
#include "automatic/knots.hpp"
#include "base/arithmetic.hpp"
#include "fit/members.hpp"
#include "solve/minibatch.hpp"

namespace polytome {
namespace {

constexpr double gain_rate = 0.08;
constexpr double weight_decay = 0.025;

/// One network in training.
class Runner {
 public:
  Runner(const Material& material, const Plan& plan, const HeldOut& held, const Recipe& recipe,
         const Fold& fold, const KnotPlacer& placer, std::uint64_t seed, std::size_t threads)
      : fold_(fold),
        data_(material.training.dataset(0)),
        held_data_(material.held().dataset(0)),
        pool_(threads),
        options_{
            .optimizer = Optimizer::adamw,
            .batch_size = even_piece(material.feed.count(fold.training), recipe.batch_size, 16),
            .learning_rate = recipe.rate,
            .weight_decay = weight_decay,
            .beta1 = 0.9,
            .beta2 = 0.95,
            .epsilon = 1e-9,
            .shuffle = true} {
    data_.smoothing = static_cast<float>(recipe.smoothing);
    const FirstEmbedding first = is_given(data_.sparse) ? FirstEmbedding{.energy = plan.energy}
                                                        : placer.place(recipe, fold.training, seed);
    build(recipe, first, plan.inputs, held.prior, seed);
    silence_idle_inputs(data_, fold.training, material.mean_squares, network_);
    backend_ = make_backend(material.options, network_.layers, material.head(),
                            most_batch_rows(*options_.batch_size, fold.training, material.feed),
                            pool_, form_of(data_, true), network_.embedding);
    backend_->write(Backend::Vector::parameters, network_.parameters);
    std::ranges::copy(first.gains, backend_->gains().begin());
    batches_.emplace(*backend_, data_, fold.training, options_, seed, OptimizerState(),
                     material.feed);
    batches_->set_rates(rates_, static_cast<float>(gain_rate / recipe.rate));
  }

  /// Takes `steps` steps, from one point of a cycle to another. A cycle runs from 0 to 1.
  void advance(double from, double to, std::size_t steps) {
    for (std::size_t step = 0; step < steps; ++step) {
      const double phase = std::lerp(from, to, ratio(static_cast<double>(step) + 0.5, steps));
      const double rise = std::sin(std::numbers::pi * std::pow(phase, 0.8));
      batches_->step(rise * rise);
    }
  }

  /// Ends a cycle, and returns the logits of the rows held out.
  std::vector<float> measure() {
    const std::uint64_t rows = batches_->rows_taken() - rows_before_;
    rows_before_ += rows;
    const Score cycle = backend_->running_score();
    Epoch epoch{.loss = ratio(cycle.loss, rows),
                .accuracy = ratio(cycle.right, rows),
                .learning_rate = options_.learning_rate};
    backend_->set_running_score({});
    if (!fold_.validation.empty()) {
      const Score score = backend_->score(held_data_, fold_.validation);
      epoch.validation_loss = ratio(score.loss, fold_.validation.size());
      epoch.validation_accuracy = ratio(score.right, fold_.validation.size());
    }
    if (std::isfinite(epoch.loss + epoch.validation_loss.value_or(0)))
      history_.epochs.push_back(epoch);
    std::vector<float> logits(fold_.validation.size() * network_.layers.back().units);
    backend_->logits(held_data_, fold_.validation, logits);
    return logits;
  }

  /// Remembers the present weights, with the gains folded in.
  void keep() {
    history_.kept_epoch = history_.epochs.size();
    backend_->read(Backend::Vector::parameters, network_.parameters);
    const std::span<const float> gains = backend_->gains();
    const std::size_t units = network_.layers[0].units;
    for (std::size_t i = 0; i < gains.size() * units; ++i)
      network_.parameters[i] *= gains[i / units];
  }

  Member finish(Outcome outcome) {
    history_.outcome = outcome;
    return {std::move(network_), std::move(history_)};
  }

  [[nodiscard]] Backend* backend() const { return backend_.get(); }

  /// Roughly, the multiplications of a step.
  [[nodiscard]] std::size_t work() const {
    const std::size_t unused = is_given(data_.sparse) ? network_.weights(0).size() : 0;
    return 3 * (network_.parameters.size() - unused + unused / 16) * (*options_.batch_size + 16) +
           200'000;
  }

 private:
  // A layer's weights and steps are both of the size 1 / √fan-in, so one rate suits any width. The
  // first layer's fan-in is its inputs' energy, as most of a category's or a text's inputs are 0.
  void build(const Recipe& recipe, const FirstEmbedding& first, std::size_t inputs,
             const Eigen::ArrayXf& prior, std::uint64_t seed) {
    std::vector<Layer> layers;
    inputs += first.embedding.sources.size();
    for (const std::size_t units : recipe.hidden) {
      layers.push_back({inputs, units, recipe.activation,
                        layers.empty() ? recipe.input_dropout : recipe.dropout});
      inputs = units;
    }
    layers.push_back(
        {inputs, static_cast<std::size_t>(prior.size()), Activation::linear, recipe.dropout});
    network_ = random_network(layers, Initializer::by_activation, seed);
    network_.embedding = first.embedding;
    for (const Layer& layer : layers)
      rates_.push_back(1 / std::sqrt(static_cast<float>(layer.inputs)));
    const auto boost = static_cast<float>(std::sqrt(ratio(layers[0].inputs, first.energy)));
    rates_[0] *= boost;
    const std::span parameters(network_.parameters);
    for (float& weight : parameters.first(network_.weights(0).size())) weight *= boost;
    std::ranges::fill(parameters.last((inputs + 1) * prior.size()), 0.0F);
    std::ranges::copy(prior, parameters.last(prior.size()).begin());
  }

  const Fold& fold_;
  Dataset data_;
  Dataset held_data_;
  ThreadPool pool_;
  Options options_;
  Network network_;
  std::vector<float> rates_;
  std::unique_ptr<Backend> backend_;
  std::optional<Minibatches> batches_;
  std::uint64_t rows_before_ = 0;
  History history_;
};

class Race {
 public:
  Race(const Material& material, const Plan& plan, const HeldOut& held, TimeBudget& budget)
      : material_(material),
        plan_(plan),
        held_(held),
        budget_(budget),
        runners_(plan.recipes.size() * plan.folds.size()) {
    const KnotPlacer placer(material, plan);
    const std::size_t threads = std::max<std::size_t>(material.pool.size() / runners_.size(), 1);
    for (std::size_t r = 0; r < plan.recipes.size(); ++r) {
      candidates_.push_back({.name = plan.recipes[r].name});
      running_.push_back(r);
    }
    each_runner([&](std::size_t r, std::size_t f) {
      runners_[r * plan.folds.size() + f] = std::make_unique<Runner>(
          material, plan, held, plan.recipes[r], plan.folds[f], placer,
          member_seed(material.options, r * plan.folds.size() + f), threads);
    });
  }

  std::vector<FittedCandidate> run() {
    const std::size_t cycles = plan_.recipes[0].cycles.size();
    double last_seconds = 0;
    // A cycle with less time than the last one had would not do better.
    for (std::size_t cycle = 0;
         cycle < cycles && !running_.empty() &&
         (cycle == 0 || (!budget_.interrupted() && budget_.affords(last_seconds)));
         ++cycle) {
      const double start = budget_.seconds();
      run_cycle(cycle);
      last_seconds = budget_.seconds() - start;
      judge();
      judging_seconds_ = budget_.seconds() - start - last_seconds;
    }
    for (std::size_t r = 0; r < candidates_.size(); ++r) {
      for (std::size_t f = 0; f < plan_.folds.size(); ++f) {
        const Outcome outcome = budget_.interrupted() ? Outcome::interrupted : Outcome::completed;
        if (plan_.folds[f].kept) candidates_[r].members.push_back(runner(r, f).finish(outcome));
      }
    }
    std::erase_if(candidates_,
                  [](const FittedCandidate& diverged) { return diverged.held_out.size() == 0; });
    return std::move(candidates_);
  }

 private:
  Runner& runner(std::size_t recipe, std::size_t fold) {
    return *runners_[recipe * plan_.folds.size() + fold];
  }

  /// Calls work(recipe, fold) for the recipes that are still running, side by side.
  template <class Work>
  void each_runner(const Work& work) {
    material_.pool.run(running_.size() * plan_.folds.size(),
                       [&](std::size_t task, std::size_t /*worker*/) {
                         work(running_[task % running_.size()], task / running_.size());
                       });
  }

  /// In legs short enough to report between. Where time would run out, legs cover more of the
  /// cycle.
  void run_cycle(std::size_t cycle) {
    constexpr std::size_t leg_work = 3'000'000'000;
    const std::vector<std::size_t>& lengths = plan_.recipes[0].cycles;
    const auto before =
        std::accumulate(lengths.begin(), lengths.begin() + static_cast<std::ptrdiff_t>(cycle), 0.0);
    const auto total = std::accumulate(lengths.begin(), lengths.end(), 0.0);
    std::size_t work = 0;
    std::vector<Backend*> ensemble;
    for (const std::size_t r : running_) {
      work += runner(r, 0).work() * plan_.folds.size() * plan_.recipes[r].cycles[cycle];
      for (std::size_t f = 0; f < plan_.folds.size(); ++f)
        ensemble.push_back(runner(r, f).backend());
    }
    for (Backend* member : ensemble) member->share_device(ensemble.size());
    const std::size_t legs = divide_up(work, leg_work);
    double phase = 0;
    double leg_seconds = 0;
    for (std::size_t leg = 0; phase < 1 && !budget_.interrupted(); ++leg) {
      const double start = budget_.seconds();
      auto left = static_cast<double>(legs - leg);
      if (leg > 0 && !budget_.affords(left * leg_seconds + judging_seconds_)) {
        left = std::max(std::floor((budget_.seconds_left() - judging_seconds_) / leg_seconds), 1.0);
      }
      const double next = left == 1 ? 1 : phase + (1 - phase) / left;
      each_runner([&](std::size_t r, std::size_t f) {
        const std::size_t steps = plan_.recipes[r].cycles[cycle];
        runner(r, f).advance(phase, next, steps * (leg + 1) / legs - steps * leg / legs);
      });
      ensemble[0]->start_together(ensemble, next < 1);
      phase = next;
      leg_seconds = budget_.seconds() - start;
      budget_.report((before + phase * static_cast<double>(lengths[cycle])) / total);
    }
  }

  /// Keeps the weights of each recipe that did better than before, and retires those that did
  /// worse.
  void judge() {
    std::vector logits(candidates_.size(), std::vector<std::vector<float>>(plan_.folds.size()));
    each_runner([&](std::size_t r, std::size_t f) { logits[r][f] = runner(r, f).measure(); });
    std::vector<double> falls(candidates_.size());
    for (const std::size_t r : running_) {
      falls[r] = candidates_[r].offer(held_, held_.gather(plan_, logits[r]), material_.pool,
                                      plan_.recipes[r].allowance);
      budget_.reach(candidates_[r].calibration.loss);
    }
    each_runner([&](std::size_t r, std::size_t f) {
      if (falls[r] > 0) runner(r, f).keep();
    });
    std::erase_if(running_, [&](std::size_t r) { return falls[r] < -0.02; });
  }

  const Material& material_;
  const Plan& plan_;
  const HeldOut& held_;
  TimeBudget& budget_;
  std::vector<std::unique_ptr<Runner>> runners_;  // [recipe][fold]
  std::vector<FittedCandidate> candidates_;
  std::vector<std::size_t> running_;
  double judging_seconds_ = 0;
};

}  // namespace

std::vector<FittedCandidate> fit_networks(const Material& material, const Plan& plan,
                                          const HeldOut& held, TimeBudget& budget) {
  if (budget.must_stop()) return {};
  return Race(material, plan, held, budget).run();
}

}  // namespace polytome
