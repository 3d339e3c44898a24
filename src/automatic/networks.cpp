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
  Runner(const Prepared& prepared, const Plan& plan, const HeldOut& held, const Recipe& recipe,
         const Fold& fold, const KnotPlacer& placer, std::uint64_t seed, std::size_t threads)
      : fold_(fold),
        data_(prepared.training.dataset(0)),
        held_data_(prepared.held().dataset(0)),
        pool_(threads),
        options_{.optimizer = Optimizer::adamw,
                 .batch_size =
                     even_piece(prepared.totals.feed.count(fold.training), recipe.batch_size, 16),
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
    silence_idle_inputs(data_, fold.training, prepared.mean_squares, member_.network);
    backend_ =
        make_backend(prepared.run.options, member_.network.layers, prepared.head(),
                     most_batch_rows(*options_.batch_size, fold.training, prepared.totals.feed),
                     pool_, form_of(data_, true), member_.network.embedding);
    backend_->write(Backend::Vector::parameters, member_.network.parameters);
    std::ranges::copy(first.gains, backend_->gains().begin());
    batches_.emplace(*backend_, data_, fold.training, options_, seed, OptimizerState(),
                     prepared.totals.feed);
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
      member_.history.epochs.push_back(epoch);
    std::vector<float> logits(fold_.validation.size() * member_.network.layers.back().units);
    backend_->logits(held_data_, fold_.validation, logits);
    return logits;
  }

  /// Remembers the present weights, with the gains folded in.
  void keep() {
    member_.history.kept_epoch = member_.history.epochs.size();
    backend_->read(Backend::Vector::parameters, member_.network.parameters);
    const std::span<const float> gains = backend_->gains();
    const std::size_t units = member_.network.layers[0].units;
    for (std::size_t i = 0; i < gains.size() * units; ++i)
      member_.network.parameters[i] *= gains[i / units];
  }

  Member finish(Outcome outcome) {
    member_.history.outcome = outcome;
    return std::move(member_);
  }

  void archive_state(Archive& archive) {
    archive.within("kept.", [&] { archive_member(archive, member_); });
    backend_->archive_state(archive);
    batches_->archive_state(archive);
    archive("rows_before", rows_before_);
  }

  [[nodiscard]] Backend* backend() const { return backend_.get(); }

  /// Roughly, the multiplications of a step.
  [[nodiscard]] std::size_t work() const {
    const std::size_t unused = is_given(data_.sparse) ? member_.network.weights(0).size() : 0;
    return 3 * (member_.network.parameters.size() - unused + unused / 16) *
               (*options_.batch_size + 16) +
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
    member_.network = random_network(layers, Initializer::by_activation, seed);
    member_.network.embedding = first.embedding;
    for (const Layer& layer : layers)
      rates_.push_back(1 / std::sqrt(static_cast<float>(layer.inputs)));
    const auto boost = static_cast<float>(std::sqrt(ratio(layers[0].inputs, first.energy)));
    rates_[0] *= boost;
    const std::span parameters(member_.network.parameters);
    for (float& weight : parameters.first(member_.network.weights(0).size())) weight *= boost;
    std::ranges::fill(parameters.last((inputs + 1) * prior.size()), 0.0F);
    std::ranges::copy(prior, parameters.last(prior.size()).begin());
  }

  const Fold& fold_;
  Dataset data_;
  Dataset held_data_;
  ThreadPool pool_;
  Options options_;
  Member member_;  // It has the weights that were last kept.
  std::vector<float> rates_;
  std::unique_ptr<Backend> backend_;
  std::optional<Minibatches> batches_;
  std::uint64_t rows_before_ = 0;
};

class Race {
 public:
  Race(const Prepared& prepared, const Plan& plan, const HeldOut& held, TimeBudget& budget)
      : prepared_(prepared),
        plan_(plan),
        held_(held),
        budget_(budget),
        checkpoint_(prepared.run.checkpoint),
        runners_(plan.recipes.size() * plan.folds.size()) {
    const KnotPlacer placer(prepared, plan);
    const std::size_t threads =
        std::max<std::size_t>(prepared.run.pool.size() / runners_.size(), 1);
    for (std::size_t r = 0; r < plan.recipes.size(); ++r) {
      candidates_.push_back({.name = plan.recipes[r].name});
      running_.push_back(r);
    }
    each_runner([&](std::size_t r, std::size_t f) {
      runners_[r * plan.folds.size() + f] = std::make_unique<Runner>(
          prepared, plan, held, plan.recipes[r], plan.folds[f], placer,
          member_seed(prepared.run.options, r * plan.folds.size() + f), threads);
    });
  }

  std::vector<FittedCandidate> run() {
    const std::size_t cycles = plan_.recipes[0].cycles.size();
    double last_seconds = 0;
    if (checkpoint_)
      checkpoint_->track("networks.cycle", std::bind_front(&Race::archive_state, this));
    // A cycle with less time than the last one had would not do better.
    for (const std::size_t first = cycle_;
         cycle_ < cycles && !running_.empty() &&
         (cycle_ == first || (!budget_.interrupted() && budget_.affords(last_seconds)));
         ++cycle_) {
      const double start = budget_.seconds();
      run_cycle();
      last_seconds = budget_.seconds() - start;
      judge();
      judging_seconds_ = budget_.seconds() - start - last_seconds;
    }
    if (checkpoint_) checkpoint_->end_stage();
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

  void archive_state(Archive& archive) {
    archive.within("networks.", [&] {
      std::vector<std::size_t> running = archive.restores() ? std::vector<std::size_t>() : running_;
      archive("cycle", cycle_);
      archive("leg", leg_);
      archive("phase", phase_);
      archive("running", running);
      if (std::ranges::any_of(running, [&](std::size_t r) { return r >= candidates_.size(); }))
        fail("the checkpoint's networks do not fit this run");
      running_ = std::move(running);
      for (std::size_t r = 0; r < candidates_.size(); ++r) {
        archive.within(fmt::format("candidates.{}.", r),
                       [&] { candidates_[r].archive_scores(archive, held_); });
      }
      for (std::size_t m = 0; m < runners_.size(); ++m)
        archive.within(fmt::format("members.{}.", m), [&] { runners_[m]->archive_state(archive); });
    });
  }

  /// Calls work(recipe, fold) for the recipes that are still running, side by side.
  template <class Work>
  void each_runner(const Work& work) {
    prepared_.run.pool.run(running_.size() * plan_.folds.size(),
                           [&](std::size_t task, std::size_t /*worker*/) {
                             work(running_[task % running_.size()], task / running_.size());
                           });
  }

  /// In legs short enough to report between. Where time would run out, legs cover more of the
  /// cycle.
  void run_cycle() {
    constexpr std::size_t leg_work = 3'000'000'000;
    const std::vector<std::size_t>& lengths = plan_.recipes[0].cycles;
    const auto before = std::accumulate(lengths.begin(),
                                        lengths.begin() + static_cast<std::ptrdiff_t>(cycle_), 0.0);
    const auto total = std::accumulate(lengths.begin(), lengths.end(), 0.0);
    std::size_t work = 0;
    std::vector<Backend*> ensemble;
    for (const std::size_t r : running_) {
      work += runner(r, 0).work() * plan_.folds.size() * plan_.recipes[r].cycles[cycle_];
      for (std::size_t f = 0; f < plan_.folds.size(); ++f)
        ensemble.push_back(runner(r, f).backend());
    }
    for (Backend* member : ensemble) member->share_device(ensemble.size());
    const std::size_t legs = divide_up(work, leg_work);
    double leg_seconds = 0;
    while (phase_ < 1 && !budget_.interrupted()) {
      const double start = budget_.seconds();
      auto left = static_cast<double>(legs - leg_);
      if (leg_seconds > 0 && !budget_.affords(left * leg_seconds + judging_seconds_)) {
        left = std::max(std::floor((budget_.seconds_left() - judging_seconds_) / leg_seconds), 1.0);
      }
      const double next = left == 1 ? 1 : phase_ + (1 - phase_) / left;
      each_runner([&](std::size_t r, std::size_t f) {
        const std::size_t steps = plan_.recipes[r].cycles[cycle_];
        runner(r, f).advance(phase_, next, steps * (leg_ + 1) / legs - steps * leg_ / legs);
      });
      ensemble[0]->start_together(ensemble, next < 1);
      phase_ = next;
      ++leg_;
      leg_seconds = budget_.seconds() - start;
      budget_.report((before + phase_ * static_cast<double>(lengths[cycle_])) / total);
      if (checkpoint_ && budget_.interrupted()) checkpoint_->insist();
      if (checkpoint_) checkpoint_->offer();
    }
    leg_ = 0;
    phase_ = 0;
  }

  /// Keeps the weights of each recipe that did better than before, and retires those that did
  /// worse.
  void judge() {
    std::vector logits(candidates_.size(), std::vector<std::vector<float>>(plan_.folds.size()));
    each_runner([&](std::size_t r, std::size_t f) { logits[r][f] = runner(r, f).measure(); });
    std::vector<double> falls(candidates_.size());
    for (const std::size_t r : running_) {
      falls[r] = candidates_[r].offer(held_, held_.gather(plan_, logits[r]), prepared_.run.pool,
                                      plan_.recipes[r].allowance);
      budget_.reach(candidates_[r].calibration.loss);
    }
    each_runner([&](std::size_t r, std::size_t f) {
      if (falls[r] > 0) runner(r, f).keep();
    });
    std::erase_if(running_, [&](std::size_t r) { return falls[r] < -0.02; });
  }

  const Prepared& prepared_;
  const Plan& plan_;
  const HeldOut& held_;
  TimeBudget& budget_;
  std::optional<Checkpoint>& checkpoint_;
  std::vector<std::unique_ptr<Runner>> runners_;  // [recipe][fold]
  std::vector<FittedCandidate> candidates_;
  std::vector<std::size_t> running_;
  std::size_t cycle_ = 0;
  std::size_t leg_ = 0;  // It counts the legs of this cycle that are done.
  double phase_ = 0;     // It runs from 0 to 1 in each cycle.
  double judging_seconds_ = 0;
};

}  // namespace

std::vector<FittedCandidate> fit_networks(const Prepared& prepared, const Plan& plan,
                                          const HeldOut& held, TimeBudget& budget) {
  if (budget.must_stop()) return {};
  return Race(prepared, plan, held, budget).run();
}

}  // namespace polytome
