#pragma once

#include "automatic/blend.hpp"

namespace polytome {

/// A candidate is one kind of model, trained on every fold.
struct FittedCandidate {
  std::string name;
  std::vector<Member> members;  // The candidate's logits are the mean of its members'.
  Logits held_out;              // These logits are calibrated.
  Blend calibration;            // This blend has only one weight.

  double lowest_loss = INFINITY;

  /// Keeps these held-out logits if their calibrated loss is below (1 + allowance) times the lowest
  /// so far. Returns the margin as a fraction of that lowest loss; it is negative for worse logits.
  double offer(const HeldOut& held, const Logits& logits, ThreadPool& pool, double allowance = 0) {
    Blend blend = calibrate(held, logits, pool);
    const double fall = 1 + allowance - blend.loss / lowest_loss;
    lowest_loss = std::min(lowest_loss, blend.loss);
    if (!(fall > 0)) return std::isnan(fall) ? -1 : fall;
    held_out = blend.apply(std::array{&logits});
    calibration = std::move(blend);
    return fall;
  }

  /// Saves or restores the fields that `offer` sets.
  void archive_scores(Archive& archive, const HeldOut& held) {
    std::vector<float> logits(held_out.data(), held_out.data() + held_out.size());
    std::vector<float> biases(calibration.biases.begin(), calibration.biases.end());
    archive("held_out", logits);
    archive("weights", calibration.weights);
    archive("biases", biases);
    archive("loss", calibration.loss);
    archive("lowest_loss", lowest_loss);
    if (!archive.restores() || logits.empty()) return;
    if (std::ssize(logits) != held.targets.size() || std::ssize(biases) != held.prior.size())
      fail("the checkpoint's logits do not fit this run");
    held_out = Logits::Map(logits.data(), held.size(), held.prior.size());
    calibration.biases = Eigen::ArrayXf::Map(biases.data(), held.prior.size());
  }
};

/// Fits softmax regression with the penalty that is best on the held-out rows. The candidate has
/// one member, the mean of the folds' solutions.
FittedCandidate fit_linear_path(const Prepared& prepared, const Plan& plan, const HeldOut& held,
                                TimeBudget& budget);

/// Continues training the linear member, to the optimum for all the training rows.
void refit_linear(const Prepared& prepared, const Plan& plan, TimeBudget& budget, Member& member);

/// Returns a candidate per recipe; the plan must have at least one. All members train in parallel,
/// one cycle of the learning rate at a time, and each recipe keeps its best cycle.
std::vector<FittedCandidate> fit_networks(const Prepared& prepared, const Plan& plan,
                                          const HeldOut& held, TimeBudget& budget);

}  // namespace polytome
