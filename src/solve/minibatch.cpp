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
      const bool has_faded =
          (1 - beta) * static_cast<double>(step) > 20;  // below what float32 shows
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
                         std::uint64_t seed, const OptimizerState& state)
    : backend_(backend),
      data_(data),
      rows_(rows),
      options_(options),
      seed_(seed),
      order_(rows.size()),
      rate_(*options.learning_rate),
      first_step_(state.steps),
      steps_(state.steps),
      epochs_(state.epochs) {}

Score Minibatches::step(double factor) {
  if (done_ == 0) {
    std::ranges::copy(rows_, order_.begin());
    if (*options_.shuffle) Random(seed_, Stream::shuffle, epochs_).shuffle(std::span(order_));
  }
  const auto next_batch = [&] {
    return Rows(order_).subspan(done_,
                                std::min<std::size_t>(*options_.batch_size, order_.size() - done_));
  };
  const Rows batch = next_batch();
  done_ += batch.size();
  const Rows upcoming = next_batch();
  if (done_ == order_.size()) {
    done_ = 0;
    ++epochs_;
  }
  ++steps_;
  return backend_.step(data_, {.batch = batch,
                               .rule = update_rule(options_, rate_ * factor, steps_),
                               .loss_factor = 1.0F / static_cast<float>(batch.size()),
                               .dropout_key = Random(seed_, Stream::dropout, steps_).next(),
                               .layer_rates = layer_rates_,
                               .gain_rate = gain_rate_,
                               .upcoming = upcoming});
}

std::optional<Epoch> Minibatches::run_epoch(const Tick& tick) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds tick_interval(50);
  constexpr std::size_t steps_between_clocks = 4;

  const auto batch_size = static_cast<std::size_t>(*options_.batch_size);
  const double planned_steps = static_cast<double>(divide_up(order_.size(), batch_size)) *
                               static_cast<double>(*options_.epochs);
  Score sum;
  double factor = 0;
  const auto rows_done = [&] { return done_ == 0 ? order_.size() : done_; };
  const auto scores = [&] {
    return Epoch{.loss = ratio(sum.loss, rows_done()),
                 .accuracy = ratio(sum.right, rows_done()),
                 .learning_rate = rate_ * factor};
  };
  auto next_tick = Clock::now() + tick_interval;
  do {
    factor = schedule_factor(*options_.schedule, ratio(steps_ - first_step_, planned_steps));
    sum += step(factor);
    if (steps_ == first_step_ + 1) first_loss_ = scores().loss;
    if ((steps_ % steps_between_clocks == 0 || batch_size > 256) && Clock::now() >= next_tick) {
      if (!tick(ratio(rows_done(), order_.size()), scores())) return std::nullopt;
      next_tick = Clock::now() + tick_interval;
    }
  } while (done_ > 0 && std::isfinite(sum.loss));
  return scores();
}

}  // namespace polytome
