#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "backend/backend.hpp"
#include "polytome/model.hpp"
#include "polytome/options.hpp"
#include "solve/batch_order.hpp"

namespace polytome {

/// Returns the coefficients of step number `step`, counted from 1, for resolved options.
UpdateRule update_rule(const Options& options, double rate, std::uint64_t step);

/// Returns the fraction of the initial learning rate that is left at `progress`, from 0 to 1.
double schedule_factor(Schedule schedule, double progress);

/// Runs epochs of minibatch steps. An epoch's order and dropout follow from the seed and the counts
/// so far, so that training can stop and resume with nothing lost.
class Minibatches {
 public:
  /// Receives the fraction of the epoch that is done and the scores so far. False stops the epoch.
  using Tick = std::function<bool(double fraction, const Epoch& scores)>;

  Minibatches(Backend& backend, const Dataset& data, Rows rows, const Options& options,
              std::uint64_t seed, const OptimizerState& state, const Feed& feed = {});

  /// Runs to the end of the present epoch, and returns the mean scores of its batches, or nothing
  /// if `tick` stopped it. A single process ends it early if the loss is no longer finite.
  std::optional<Epoch> run_epoch(const Tick& tick);

  /// Takes the next batch, of this epoch or the next, at `factor` times the learning rate. Its
  /// score joins the back end's running score.
  void step(double factor);

  /// Sets Step::layer_rates and Step::gain_rate for later steps. The span is borrowed.
  void set_rates(std::span<const float> layer_rates, float gain_rate) {
    layer_rates_ = layer_rates;
    gain_rate_ = gain_rate;
  }
  /// Saves or restores the state, with the back end's running score, between any two steps.
  void archive_state(Archive& archive);
  void scale_rate(double factor) { rate_ *= factor; }
  [[nodiscard]] std::uint64_t steps() const { return steps_; }
  [[nodiscard]] std::uint64_t rows_taken() const {
    return order_.epochs() * order_.rows_in_epoch() + order_.rows_done();
  }
  [[nodiscard]] std::uint64_t epochs() const { return order_.epochs(); }
  /// Returns the mean loss of the network's very first batch, before any update.
  [[nodiscard]] double first_loss() const { return first_loss_; }

 private:
  /// Returns the fraction of all the planned steps that are done.
  [[nodiscard]] double progress() const;

  Backend& backend_;
  BatchOrder order_;
  Group* group_;
  const Options& options_;
  std::uint64_t seed_;
  double rate_;
  std::span<const float> layer_rates_;
  float gain_rate_ = 0;
  std::uint64_t first_epoch_;
  std::uint64_t steps_;
  double first_loss_ = 0;
};

}  // namespace polytome
