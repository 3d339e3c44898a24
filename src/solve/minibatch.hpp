#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "backend/backend.hpp"
#include "polytome/model.hpp"
#include "polytome/options.hpp"
#include "scale/feed.hpp"

namespace polytome {

/// The coefficients of step number `step`, counted from 1, for resolved options.
UpdateRule update_rule(const Options& options, double rate, std::uint64_t step);

/// The share of the first learning rate that is left `progress` of the way through training.
double schedule_factor(Schedule schedule, double progress);

/// The most rows that one process takes in a step. A group's processes each take their part of a
/// batch, in proportion to their rows; they all call this together.
std::size_t most_batch_rows(std::size_t batch_size, Rows rows, const Feed& feed);

/// Runs epochs of minibatch steps. An epoch's order and dropout follow from the seed and the
/// counts so far, so that training can stop and carry on with nothing lost.
class Minibatches {
 public:
  /// Receives the share of the epoch that is done and the scores so far; false stops the epoch.
  using Tick = std::function<bool(double share, const Epoch& scores)>;

  Minibatches(Backend& backend, const Dataset& data, Rows rows, const Options& options,
              std::uint64_t seed, const OptimizerState& state, const Feed& feed = {});

  /// The mean scores of the batches, or nothing if `tick` stopped it. A single process ends it
  /// early if the loss is no longer finite.
  std::optional<Epoch> run_epoch(const Tick& tick);

  /// Takes the next batch, of this epoch or the next, at `factor` times the learning rate. Its
  /// score joins the back end's running score.
  void step(double factor);

  /// See Step. The span is borrowed.
  void set_rates(std::span<const float> layer_rates, float gain_rate) {
    layer_rates_ = layer_rates;
    gain_rate_ = gain_rate;
  }
  /// Between epochs.
  void archive_state(Archive& archive);
  void scale_rate(double factor) { rate_ *= factor; }
  [[nodiscard]] std::uint64_t steps() const { return steps_; }
  [[nodiscard]] std::uint64_t rows_taken() const {
    return epochs_ * feed_.count(held_.rows) + done_in_all();
  }
  [[nodiscard]] std::uint64_t epochs() const { return epochs_; }
  /// The mean loss of the network's very first batch, before any update.
  [[nodiscard]] double first_loss() const { return first_loss_; }

 private:
  [[nodiscard]] std::size_t steps_per_epoch() const;
  /// This epoch's rows so far, in the whole group.
  [[nodiscard]] std::size_t done_in_all() const;
  void open_window();

  Backend& backend_;
  RowCache::Window held_;
  Feed feed_;
  const Options& options_;
  std::uint64_t seed_;
  std::size_t most_rows_;
  Dataset data_;                      // of the present window,
  std::vector<std::uint32_t> order_;  // its rows,
  std::size_t taken_ = 0;             // and how many of them are done.
  std::size_t windows_opened_ = 0;    // These three are within the epoch, and for this process.
  std::size_t done_ = 0;
  std::size_t steps_done_ = 0;
  double rate_;
  std::span<const float> layer_rates_;
  float gain_rate_ = 0;
  std::uint64_t first_step_;
  std::uint64_t steps_;
  std::uint64_t epochs_;
  double first_loss_ = 0;
};

}  // namespace polytome
