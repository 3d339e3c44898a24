#pragma once

#include "automatic/blend.hpp"

namespace polytome {

/// A kind of model, trained on every fold.
struct FittedCandidate {
  std::string name;
  std::vector<Member> members;  // Its logits are the mean of theirs.
  Logits held_out;              // calibrated
  Blend calibration;            // with one weight

  double lowest_loss = INFINITY;

  /// Takes these held-out logits if their calibrated loss is below the lowest so far plus a share
  /// `allowance` of it. Returns the share by which it is below that, or a negative one.
  double offer(const HeldOut& held, const Logits& logits, ThreadPool& pool, double allowance = 0) {
    Blend blend = calibrate(held, logits, pool);
    const double fall = 1 + allowance - blend.loss / lowest_loss;
    lowest_loss = std::min(lowest_loss, blend.loss);
    if (!(fall > 0)) return std::isnan(fall) ? -1 : fall;
    held_out = blend.apply(std::array{&logits});
    calibration = std::move(blend);
    return fall;
  }

  /// Lists what `offer` sets.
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

/// Softmax regression, with the penalty that is best on the held-out rows. It has one member, the
/// mean of the folds' solutions.
FittedCandidate fit_linear_path(const Prepared& prepared, const Plan& plan, const HeldOut& held,
                                TimeBudget& budget);

/// Carries the linear member on to the optimum for all the training rows.
void refit_linear(const Prepared& prepared, const Plan& plan, TimeBudget& budget, Member& member);

/// One candidate per recipe, of which there must be some. All members train side by side, a cycle
/// of the learning rate at a time, and a recipe keeps its best cycle.
std::vector<FittedCandidate> fit_networks(const Prepared& prepared, const Plan& plan,
                                          const HeldOut& held, TimeBudget& budget);

}  // namespace polytome
