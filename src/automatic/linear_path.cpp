#include <fmt/format.h>

#include <atomic>

#include "automatic/candidate.hpp"
#include "base/arithmetic.hpp"
#include "base/fail.hpp"

namespace polytome {
namespace {

/// For a fit to these of the training rows, at C = 1.
double l2_times_c(const Material& material, std::size_t rows) {
  const double weight = material.total_weight * ratio(rows, material.training.rows.size());
  return l2_for(1, weight, material.head(), material.examples().outputs());
}

void solve(const Material& material, Rows rows, double tolerance, ThreadPool& pool,
           const std::function<bool()>& go_on, Member& member) {
  const Options options{.tolerance = tolerance,
                        .max_iterations = 200,
                        .device = material.options.device,
                        .precision = material.options.precision};
  const Context context{.on_progress = [&](const Progress& /*progress*/) { return go_on(); }};
  member.history = {};
  fit_in_full_batches({.options = options,
                       .context = context,
                       .pool = pool,
                       .head = material.head(),
                       .training = material.training.dataset(0),
                       .training_rows = rows,
                       .feed = material.feed},
                      material.mean_squares, member);
}

Member mean_of(std::span<const Member> members) {
  Member mean = members[0];
  std::vector<float>& sums = mean.network.parameters;
  for (const Member& member : members.subspan(1)) {
    std::ranges::transform(sums, member.network.parameters, sums.begin(), std::plus());
  }
  for (float& sum : sums) sum /= static_cast<float>(members.size());
  return mean;
}

}  // namespace

FittedCandidate fit_linear_path(const Material& material, const Plan& plan, const HeldOut& held,
                                TimeBudget& budget) {
  const Layer layer{.inputs = plan.inputs,
                    .units = material.examples().outputs(),
                    .l2 = l2_times_c(material, material.training.rows.size())};
  Member first{.network = {{layer}, std::vector<float>((layer.inputs + 1) * layer.units)}};
  std::ranges::copy(held.prior, first.network.parameters.end() - held.prior.size());
  const char* name = held.task == Task::multiclass ? "softmax regression" : "logistic regression";
  FittedCandidate linear{.name = name, .members = {first}};
  if (plan.folds.empty()) return linear;

  const Dataset held_data = material.held().dataset(0);
  std::vector<Member> members(plan.linear_folds, first);
  std::vector<std::vector<float>> logits(members.size());
  for (std::size_t step = 0; step < plan.penalties.size(); ++step) {
    const double c = plan.penalties[step];
    std::atomic<bool> stopping = false;
    material.pool.run(members.size(), [&](std::size_t f, std::size_t worker) {
      const auto go_on = [&] {
        if (worker == 0) budget.report(ratio(step, plan.penalties.size()));
        if (worker == 0 && budget.interrupted()) stopping = true;
        // However short the time, a model must have learned something.
        return !stopping &&
               (budget.seconds_left() > 0 || (step == 0 && members[f].history.epochs.size() < 3));
      };
      const Fold& fold = plan.folds[f];
      Network& network = members[f].network;
      network.layers[0].l2 = l2_times_c(material, fold.training.size()) / c;
      ThreadPool pool(std::max<std::size_t>(material.pool.size() / members.size(), 1));
      solve(material, fold.training, plan.tolerance, pool, go_on, members[f]);
      const auto backend = make_backend(material.options, network.layers, material.head(), 0, pool,
                                        form_of(held_data));
      backend->write(Backend::Vector::parameters, network.parameters);
      logits[f].resize(fold.validation.size() * layer.units);
      backend->logits(held_data, fold.validation, logits[f]);
    });
    const double fall = linear.offer(held, held.gather(plan, logits), material.pool);
    if (fall > 0) {
      linear.name = fmt::format("{}, C = {:.3g}", name, c);
      linear.members = {mean_of(members)};
      linear.members[0].network.layers[0].l2 = layer.l2 / c;
      budget.reach(linear.calibration.loss);
    }
    if (budget.must_stop() || fall < 0.02) break;
  }
  if (linear.held_out.size() == 0)
    fail("the held-out loss overflows float32; rescale the features");
  return linear;
}

void refit_linear(const Material& material, const Plan& plan, TimeBudget& budget, Member& member) {
  const auto go_on = [&] {
    budget.report(0);
    return !budget.must_stop();
  };
  solve(material, material.training.rows, plan.tolerance, material.pool, go_on, member);
  if (member.history.outcome == Outcome::interrupted && !budget.interrupted()) {
    member.history.outcome = Outcome::stopped_early;
  }
}

}  // namespace polytome
