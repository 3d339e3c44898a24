#include "solve/minibatch.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numbers>

#include "base/arithmetic.hpp"
#include "base/random.hpp"

namespace polytome {

UpdateRule update_rule(const Options& options, double rate, std::uint64_t step) {
  UpdateRule rule{.rate = static_cast<float>(rate),
                  .momentum = static_cast<float>(options.momentum.value_or(0)),
                  .epsilon = static_cast<float>(options.epsilon.value_or(0)),
                  .decay = static_cast<float>(rate * *options.weight_decay)};
  if (options.optimizer == Optimizer::sgd) {
    rule.kind = *options.nesterov ? UpdateRule::Kind::nesterov : UpdateRule::Kind::sgd;
  } else if (options.optimizer == Optimizer::rmsprop) {
    rule.kind = UpdateRule::Kind::rmsprop;
    rule.second_gain = static_cast<float>(1 - *options.rho);
  } else {
    const auto correction = [&](double beta) {
      // Past this point, beta^step is too small for float32 to show.
      const bool has_faded = (1 - beta) * static_cast<double>(step) > 20;
      return has_faded ? 1 : 1 - std::pow(beta, step);
    };
    rule.kind = UpdateRule::Kind::adam;
    rule.first_gain = static_cast<float>(1 - *options.beta1);
    rule.second_gain = static_cast<float>(1 - *options.beta2);
    rule.rate = static_cast<float>(rate * std::sqrt(correction(*options.beta2)) /
                                   correction(*options.beta1));
  }
  return rule;
}

double schedule_factor(Schedule schedule, double progress) {
  if (schedule == Schedule::cosine) return (1 + std::cos(std::numbers::pi * progress)) / 2;
  return schedule == Schedule::linear ? 1 - progress : 1;
}

Minibatches::Minibatches(Backend& backend, const Dataset& data, Rows rows, const Options& options,
                         std::uint64_t seed, const OptimizerState& state, const Feed& feed)
    : backend_(backend),
      order_(data, rows, options, seed, state.epochs, feed),
      group_(feed.group),
      options_(options),
      seed_(seed),
      rate_(*options.learning_rate),
      first_epoch_(state.epochs),
      steps_(state.steps) {}

void Minibatches::archive_state(Archive& archive) {
  std::uint64_t epochs = order_.epochs();
  std::size_t steps_done = order_.steps_done();
  Score score = backend_.running_score();
  archive("rate", rate_);
  archive("steps", steps_);
  archive("epochs", epochs);
  archive("steps_in_epoch", steps_done);
  archive("running_loss", score.loss);
  archive("running_right", score.right);
  archive("first_loss", first_loss_);
  if (!archive.restores()) return;
  order_.seek(epochs, steps_done);
  if (steps_done >= order_.steps_in_epoch()) fail("the checkpoint's step does not fit this run");
  backend_.set_running_score(score);
}

void Minibatches::step(double factor) {
  const BatchOrder::Batch batch = order_.next();
  ++steps_;
  const std::size_t rank = group_ == nullptr ? 0 : group_->rank();
  const Step step{.batch = batch.rows,
                  .rule = update_rule(options_, rate_ * factor, steps_),
                  .loss_factor = 1 / batch.all_rows,
                  .dropout_key = Random(seed_ + rank, Stream::dropout, steps_).next(),
                  .layer_rates = layer_rates_,
                  .gain_rate = gain_rate_,
                  .upcoming = batch.upcoming};
  if (group_ == nullptr) return backend_.step(batch.data, step);
  group_->sum(backend_.begin_step(batch.data, step));
  backend_.finish_step(step);
}

double Minibatches::progress() const {
  const std::size_t steps = order_.steps_in_epoch();
  return ratio((order_.epochs() - first_epoch_) * steps + order_.steps_done(),
               static_cast<double>(steps) * static_cast<double>(*options_.epochs));
}

std::optional<Epoch> Minibatches::run_epoch(const Tick& tick) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds tick_interval(50);
  const std::size_t steps_between_clocks = *options_.batch_size > 256 ? 1 : 4;

  double factor = 0;
  const auto scores = [&] {
    const Score sum = backend_.running_score();
    const std::size_t rows = order_.steps_done() == 0 ? order_.rows_in_epoch() : order_.rows_done();
    return Epoch{.loss = ratio(sum.loss, rows),
                 .accuracy = ratio(sum.right, rows),
                 .learning_rate = rate_ * factor};
  };
  if (order_.steps_done() == 0) backend_.set_running_score({});
  auto next_tick = Clock::now() + tick_interval;
  while (true) {
    factor = schedule_factor(*options_.schedule, progress());
    step(factor);
    if (steps_ == 1) first_loss_ = scores().loss;
    if (order_.steps_done() == 0) return scores();
    if (steps_ % steps_between_clocks != 0 || Clock::now() < next_tick) continue;
    const Epoch so_far = scores();
    // A group's processes reach a tick at different steps, so none may leave the others here.
    if (!std::isfinite(so_far.loss) && group_ == nullptr) return so_far;
    if (!tick(ratio(order_.rows_done(), order_.rows_in_epoch()), so_far)) return std::nullopt;
    next_tick = Clock::now() + tick_interval;
  }
}

}  // namespace polytome
