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

std::size_t most_batch_rows(std::size_t batch_size, Rows rows, const Feed& feed) {
  if (feed.group == nullptr) return std::min(batch_size, feed.count(rows));
  std::vector<double> shares(feed.group->size());
  shares[feed.group->rank()] = static_cast<double>(feed.cache->rows());
  feed.group->sum(shares);
  // The same in every process, as it decides how the gradient is laid out.
  return divide_up(static_cast<std::size_t>(std::ranges::max(shares)),
                   divide_up(feed.rows, batch_size));
}

Minibatches::Minibatches(Backend& backend, const Dataset& data, Rows rows, const Options& options,
                         std::uint64_t seed, const OptimizerState& state, const Feed& feed)
    : backend_(backend),
      held_{data, rows},
      feed_(feed),
      options_(options),
      seed_(seed),
      most_rows_(most_batch_rows(*options.batch_size, rows, feed)),
      rate_(*options.learning_rate),
      first_step_(state.steps),
      steps_(state.steps),
      epochs_(state.epochs) {}

void Minibatches::archive_state(Archive& archive) {
  archive("rate", rate_);
  archive("steps", steps_);
  archive("epochs", epochs_);
  archive("first_loss", first_loss_);
}

std::size_t Minibatches::steps_per_epoch() const {
  return divide_up(feed_.count(held_.rows), *options_.batch_size);
}

std::size_t Minibatches::done_in_all() const {
  return feed_.group == nullptr ? done_ : feed_.rows * steps_done_ / steps_per_epoch();
}

void Minibatches::open_window() {
  const auto [data, rows] = feed_.window(held_, epochs_, windows_opened_);
  data_ = data;
  order_.assign(rows.begin(), rows.end());
  if (*options_.shuffle)
    Random(seed_, Stream::shuffle, epochs_ * feed_.windows() + windows_opened_)
        .shuffle(std::span(order_));
  ++windows_opened_;
  taken_ = 0;
}

void Minibatches::step(double factor) {
  if (windows_opened_ == 0 || (taken_ == order_.size() && windows_opened_ < feed_.windows()))
    open_window();
  Group* const group = feed_.group;
  ++steps_done_;
  // A batch that a window's end cuts short is made up for in later ones.
  const std::size_t wanted =
      group == nullptr
          ? most_rows_
          : std::min(divide_up(feed_.cache->rows() * steps_done_, steps_per_epoch()) - done_,
                     most_rows_);
  const auto next_rows = [&] {
    return Rows(order_).subspan(taken_, std::min(wanted, order_.size() - taken_));
  };
  const Rows batch = next_rows();
  taken_ += batch.size();
  done_ += batch.size();
  if (group == nullptr ? done_ == feed_.count(held_.rows) : steps_done_ == steps_per_epoch()) {
    done_ = steps_done_ = windows_opened_ = 0;
    ++epochs_;
  }
  ++steps_;
  const float rows = group == nullptr ? static_cast<float>(batch.size())
                                      : static_cast<float>(ratio(feed_.rows, steps_per_epoch()));
  backend_.step(
      data_,
      {.batch = batch,
       .rule = update_rule(options_, rate_ * factor, steps_),
       .loss_factor = 1 / rows,
       .dropout_key =
           Random(seed_ + (group == nullptr ? 0 : group->rank()), Stream::dropout, steps_).next(),
       .layer_rates = layer_rates_,
       .gain_rate = gain_rate_,
       .upcoming = next_rows(),
       .group = group});
}

std::optional<Epoch> Minibatches::run_epoch(const Tick& tick) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds tick_interval(50);
  constexpr std::size_t steps_between_clocks = 4;

  const auto batch_size = static_cast<std::size_t>(*options_.batch_size);
  const double planned_steps =
      static_cast<double>(steps_per_epoch()) * static_cast<double>(*options_.epochs);
  double factor = 0;
  const std::size_t rows = feed_.count(held_.rows);
  const auto rows_done = [&] { return steps_done_ == 0 ? rows : done_in_all(); };
  const auto scores = [&] {
    const Score sum = backend_.running_score();
    return Epoch{.loss = ratio(sum.loss, rows_done()),
                 .accuracy = ratio(sum.right, rows_done()),
                 .learning_rate = rate_ * factor};
  };
  backend_.reset_running_score();
  auto next_tick = Clock::now() + tick_interval;
  do {
    factor = schedule_factor(*options_.schedule, ratio(steps_ - first_step_, planned_steps));
    step(factor);
    if (steps_ == 1) first_loss_ = scores().loss;
    if ((steps_ % steps_between_clocks == 0 || batch_size > 256) && Clock::now() >= next_tick) {
      const Epoch so_far = scores();
      // A group's processes reach a tick at different steps, so none may leave the others here.
      if (!std::isfinite(so_far.loss) && feed_.group == nullptr) return so_far;
      if (!tick(ratio(rows_done(), rows), so_far)) return std::nullopt;
      next_tick = Clock::now() + tick_interval;
    }
  } while (steps_done_ > 0);
  return scores();
}

}  // namespace polytome
