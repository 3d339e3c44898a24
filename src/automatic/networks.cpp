#include <algorithm>
#include <numeric>

#include "automatic/candidate.hpp"
#include "automatic/fold_network.hpp"
#include "base/arithmetic.hpp"
#include "fit/members.hpp"

namespace polytome {
namespace {

/// Trains every recipe on every fold, one cycle at a time, and drops the recipes that get worse.
class Race {
 public:
  Race(const Prepared& prepared, const Plan& plan, const HeldOut& held, TimeBudget& budget)
      : prepared_(prepared),
        plan_(plan),
        held_(held),
        budget_(budget),
        checkpoint_(prepared.run.checkpoint),
        networks_(plan.recipes.size() * plan.folds.size()) {
    const KnotPlacer placer(prepared, plan);
    const std::size_t threads =
        std::max<std::size_t>(prepared.run.pool.size() / networks_.size(), 1);
    for (std::size_t r = 0; r < plan.recipes.size(); ++r) {
      candidates_.push_back({.name = plan.recipes[r].name});
      running_.push_back(r);
    }
    each_network([&](std::size_t r, std::size_t f) {
      networks_[r * plan.folds.size() + f] = std::make_unique<FoldNetwork>(
          prepared, plan, held, plan.recipes[r], plan.folds[f], placer,
          member_seed(prepared.run.options, r * plan.folds.size() + f), threads);
    });
  }

  std::vector<FittedCandidate> run() {
    const std::size_t cycles = plan_.recipes[0].cycles.size();
    double last_seconds = 0;
    if (checkpoint_)
      checkpoint_->track("networks.cycle", std::bind_front(&Race::archive_state, this));
    // A cycle that gets less time than the last one took would not do better.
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
        if (plan_.folds[f].kept) candidates_[r].members.push_back(network(r, f).finish(outcome));
      }
    }
    std::erase_if(candidates_,
                  [](const FittedCandidate& diverged) { return diverged.held_out.size() == 0; });
    return std::move(candidates_);
  }

 private:
  FoldNetwork& network(std::size_t recipe, std::size_t fold) {
    return *networks_[recipe * plan_.folds.size() + fold];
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
      for (std::size_t m = 0; m < networks_.size(); ++m)
        archive.within(fmt::format("members.{}.", m),
                       [&] { networks_[m]->archive_state(archive); });
    });
  }

  /// Calls work(recipe, fold) in parallel for the recipes that are still running.
  template <class Work>
  void each_network(const Work& work) {
    prepared_.run.pool.run(running_.size() * plan_.folds.size(),
                           [&](std::size_t task, std::size_t /*worker*/) {
                             work(running_[task % running_.size()], task / running_.size());
                           });
  }

  /// Runs a cycle in legs that are short enough to report progress between them. If time would run
  /// out, each leg covers more of the cycle.
  void run_cycle() {
    constexpr std::size_t leg_work = 3'000'000'000;
    const std::vector<std::size_t>& lengths = plan_.recipes[0].cycles;
    const auto before = std::accumulate(lengths.begin(),
                                        lengths.begin() + static_cast<std::ptrdiff_t>(cycle_), 0.0);
    const auto total = std::accumulate(lengths.begin(), lengths.end(), 0.0);
    std::size_t work = 0;
    std::vector<Backend*> ensemble;
    for (const std::size_t r : running_) {
      work += network(r, 0).work() * plan_.folds.size() * plan_.recipes[r].cycles[cycle_];
      for (std::size_t f = 0; f < plan_.folds.size(); ++f)
        ensemble.push_back(&network(r, f).backend());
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
      each_network([&](std::size_t r, std::size_t f) {
        const std::size_t steps = plan_.recipes[r].cycles[cycle_];
        network(r, f).advance(phase_, next, steps * (leg_ + 1) / legs - steps * leg_ / legs);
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

  /// Keeps the weights of each recipe that improved, and drops the recipes that got worse.
  void judge() {
    std::vector logits(candidates_.size(), std::vector<std::vector<float>>(plan_.folds.size()));
    each_network([&](std::size_t r, std::size_t f) { logits[r][f] = network(r, f).measure(); });
    std::vector<double> falls(candidates_.size());
    for (const std::size_t r : running_) {
      falls[r] = candidates_[r].offer(held_, held_.gather(plan_, logits[r]), prepared_.run.pool,
                                      plan_.recipes[r].allowance);
      budget_.reach(candidates_[r].calibration.loss);
    }
    each_network([&](std::size_t r, std::size_t f) {
      if (falls[r] > 0) network(r, f).keep();
    });
    std::erase_if(running_, [&](std::size_t r) { return falls[r] < -0.02; });
  }

  const Prepared& prepared_;
  const Plan& plan_;
  const HeldOut& held_;
  TimeBudget& budget_;
  std::optional<Checkpoint>& checkpoint_;
  std::vector<std::unique_ptr<FoldNetwork>> networks_;  // [recipe][fold]
  std::vector<FittedCandidate> candidates_;
  std::vector<std::size_t> running_;
  std::size_t cycle_ = 0;
  std::size_t leg_ = 0;  // This many legs of the cycle are done.
  double phase_ = 0;     // The phase runs from 0 to 1 in each cycle.
  double judging_seconds_ = 0;
};

}  // namespace

std::vector<FittedCandidate> fit_networks(const Prepared& prepared, const Plan& plan,
                                          const HeldOut& held, TimeBudget& budget) {
  if (budget.must_stop()) return {};
  return Race(prepared, plan, held, budget).run();
}

}  // namespace polytome
