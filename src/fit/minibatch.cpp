#include <algorithm>
#include <cmath>
#include <limits>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "fit/network_trainer.hpp"

namespace polytome {
namespace {

constexpr std::size_t plateau_epochs = 3;
/// An epoch whose loss is this many times the untrained network's has blown up.
constexpr double blown_up = 100;

class MinibatchFit {
 public:
  MinibatchFit(const Problem& problem, Member& member)
      : problem_(problem),
        options_(problem.options),
        member_(member),
        epochs_(static_cast<std::size_t>(*options_.epochs)),
        patience_(static_cast<std::size_t>(*options_.patience)),
        trainer_(problem, member),
        snapshot_([this] {
          Network current = member_.network();
          trainer_.read(current);
          return current;
        }) {}

  MinibatchFit(const MinibatchFit&) = delete;
  MinibatchFit& operator=(const MinibatchFit&) = delete;

  void run() {
    History& history = member_.history;
    history.outcome = run_epochs();
    if (patience_ == 0 || history.kept_epoch == 0) {
      trainer_.read(member_.network());
      history.kept_epoch = history.epochs.size();
    }
    if (!all_finite(member_.network().parameters)) diverged();

    member_.optimizer =
        problem_.context.keep_optimizer_state ? trainer_.optimizer_state() : OptimizerState();
  }

 private:
  Outcome run_epochs() {
    std::vector<Epoch>& epochs = member_.history.epochs;
    const Checkpoint::State archive_state = [&](Archive& archive) {
      trainer_.archive_state(archive);
      archive("best_loss", best_loss_);
      archive("mark", mark_);
      archive("stalled", stalled_);
    };
    const auto save = [&] {
      if (problem_.checkpoint != nullptr) problem_.checkpoint->offer(archive_state);
    };
    const Minibatches::Tick tick = [&](double fraction, const Epoch& scores) {
      const bool goes_on = report(epochs.size() + 1, fraction, false, scores);
      save();
      return goes_on;
    };
    if (problem_.checkpoint != nullptr) problem_.checkpoint->restore(archive_state);
    if (!report(epochs.size() + 1, 0, false, {})) return Outcome::interrupted;
    while (!has_stalled() && epochs.size() < epochs_) {
      std::optional<Epoch> epoch = trainer_.batches().run_epoch(tick);
      if (!epoch) return Outcome::interrupted;
      const bool fresh = !problem_.context.start;
      if (!std::isfinite(epoch->loss) ||
          (fresh && epoch->loss > blown_up * std::max(trainer_.batches().first_loss(), 1.0))) {
        diverged();
      }
      trainer_.validate(*epoch);
      if (!std::isfinite(epoch->validation_loss.value_or(0))) diverged();
      epochs.push_back(*epoch);
      follow(epoch->validation_loss.value_or(epoch->loss));
      const bool goes_on = report(epochs.size(), 1, true, *epoch);
      save();
      if (!goes_on) return Outcome::interrupted;
    }
    return has_stalled() ? Outcome::stopped_early : Outcome::completed;
  }

  [[nodiscard]] bool has_stalled() const { return patience_ > 0 && stalled_ >= patience_; }

  /// Keeps the best weights, counts epochs without progress, and lowers the rate on a plateau.
  void follow(double loss) {
    if (loss < best_loss_ && patience_ > 0) {
      best_loss_ = loss;
      trainer_.read(member_.network());
      member_.history.kept_epoch = member_.history.epochs.size();
    }
    if (loss < mark_ - *options_.min_delta) {
      mark_ = loss;
      stalled_ = 0;
    } else if (++stalled_ % plateau_epochs == 0 && options_.schedule == Schedule::plateau) {
      trainer_.batches().scale_rate(0.5);
    }
  }

  bool report(std::size_t epoch, double fraction, bool ended, const Epoch& scores) {
    return problem_.report({.epoch = epoch,
                            .epochs = epochs_,
                            .may_stop_early = patience_ > 0,
                            .epoch_ended = ended,
                            .fraction = ratio(static_cast<double>(epoch - 1) + fraction, epochs_),
                            .scores = scores},
                           snapshot_);
  }

  [[noreturn]] void diverged() const {
    fail("training diverged in epoch {}: the loss blew up; lower `learning_rate` from {}{}",
         member_.history.epochs.size() + 1, *options_.learning_rate,
         options_.scale == Scale::automatic ? "" : ", or scale the features");
  }

  const Problem& problem_;
  const Options& options_;
  Member& member_;
  std::size_t epochs_;
  std::size_t patience_;
  NetworkTrainer trainer_;
  std::function<Network()> snapshot_;
  double best_loss_ = std::numeric_limits<double>::infinity();
  double mark_ = std::numeric_limits<double>::infinity();  // This loss last counted as progress.
  std::size_t stalled_ = 0;
};

}  // namespace

void fit_in_minibatches(const Problem& problem, Member& member) {
  MinibatchFit(problem, member).run();
}

}  // namespace polytome
