#include <fmt/format.h>

#include <atomic>

#include "automatic/candidate.hpp"
#include "base/arithmetic.hpp"
#include "base/fail.hpp"

namespace polytome {
namespace {

/// Returns the penalty at C = 1 for a fit to this many of the training rows.
double l2_times_c(const Prepared& prepared, std::size_t rows) {
  const double weight = prepared.totals.weight * ratio(rows, prepared.training.rows.size());
  return l2_for(1, weight, prepared.head(), prepared.examples().outputs());
}

/// Continues the member to the optimum for the fold's rows, and returns its held-out logits.
std::vector<float> solve(const Prepared& prepared, const Fold& fold, double tolerance,
                         ThreadPool& pool, const std::function<bool()>& go_on, Member& member) {
  const Options options{.tolerance = tolerance,
                        .max_iterations = 200,
                        .device = prepared.run.options.device,
                        .precision = prepared.run.options.precision};
  const Context context{.on_progress = [&](const Progress& /*progress*/) { return go_on(); }};
  const FoldInputs inputs(prepared.training.dataset(0), *fold.encoding);
  Problem problem = problem_of(prepared, fold, inputs, options, context, pool);
  problem.validation_rows = {};  // The validation rows are scored only at the end.
  member.history = {};
  fit_in_full_batches(problem, fold.encoding->mean_squares, member);
  if (fold.validation.empty()) return {};

  const Network& network = member.network();
  const auto backend =
      make_backend(options, network.layers, problem.head, 0, pool, form_of(problem.validation));
  backend->write(Backend::Vector::parameters, network.parameters);
  std::vector<float> logits(fold.validation.size() * network.layers[0].units);
  backend->logits(problem.validation, fold.validation, logits);
  return logits;
}

/// Returns the mean of the folds' members, on the inputs of the model's encoder.
Member mean_of(const Plan& plan, std::span<const Member> members) {
  Member mean = members[0];
  std::vector<float>& sums = mean.network().parameters;
  std::ranges::fill(sums, 0.0F);
  for (const auto& [fold, member] : std::views::zip(plan.folds, members)) {
    Network network = member.network();
    adopt_scaling(fold.encoding->scaling, network);
    std::ranges::transform(sums, network.parameters, sums.begin(), std::plus());
  }
  for (float& sum : sums) sum /= static_cast<float>(members.size());
  return mean;
}

}  // namespace

FittedCandidate fit_linear_path(const Prepared& prepared, const Plan& plan, const HeldOut& held,
                                TimeBudget& budget) {
  const Layer layer{.inputs = plan.inputs,
                    .units = prepared.examples().outputs(),
                    .l2 = l2_times_c(prepared, prepared.training.rows.size())};
  Member first{Network{{layer}, std::vector<float>((layer.inputs + 1) * layer.units)}};
  std::ranges::copy(held.prior, first.network().parameters.end() - held.prior.size());
  const char* name = held.task == Task::multiclass ? "softmax regression" : "logistic regression";
  FittedCandidate linear{.name = name, .members = {first}};
  if (plan.folds.empty()) return linear;

  std::vector<Member> members(plan.linear_folds, first);
  std::vector<std::vector<float>> logits(members.size());
  std::size_t step = 0;
  std::size_t best_step = 0;
  auto& checkpoint = prepared.run.checkpoint;
  if (checkpoint) {
    checkpoint->track("linear.step", [&](Archive& archive) {
      archive.within("linear.", [&] {
        archive("step", step);
        archive("best_step", best_step);
        linear.archive_scores(archive, held);
        archive_member(archive, linear.members[0]);
        for (std::size_t f = 0; f < members.size(); ++f)
          archive(fmt::format("folds.{}", f), members[f].network().parameters);
      });
    });
  }
  while (step < plan.penalties.size()) {
    const double c = plan.penalties[step];
    std::atomic<bool> stopping = false;
    prepared.run.pool.run(members.size(), [&](std::size_t f, std::size_t worker) {
      const auto go_on = [&] {
        if (worker == 0) budget.report(ratio(step, plan.penalties.size()));
        if (worker == 0 && budget.interrupted()) stopping = true;
        // However short the time, a model must have learned something.
        return !stopping &&
               (budget.seconds_left() > 0 || (step == 0 && members[f].history.epochs.size() < 3));
      };
      const Fold& fold = plan.folds[f];
      members[f].network().layers[0].l2 = l2_times_c(prepared, fold.training.size()) / c;
      ThreadPool pool(std::max<std::size_t>(prepared.run.pool.size() / members.size(), 1));
      logits[f] = solve(prepared, fold, plan.tolerance, pool, go_on, members[f]);
    });
    const double fall = linear.offer(held, held.gather(plan, logits), prepared.run.pool);
    if (fall > 0) {
      best_step = step;
      linear.members = {mean_of(plan, members)};
      budget.reach(linear.calibration.loss);
    }
    step = budget.must_stop() || fall < 0.02 ? plan.penalties.size() : step + 1;
    // An interrupted solver has not reached the state from which a full run would continue.
    if (checkpoint && !budget.interrupted()) checkpoint->offer();
  }
  if (checkpoint) checkpoint->end_stage();
  linear.name = fmt::format("{}, C = {:.3g}", name, plan.penalties.at(best_step));
  linear.members[0].network().layers[0].l2 = layer.l2 / plan.penalties[best_step];
  if (linear.held_out.size() == 0)
    fail("the held-out loss overflows float32; rescale the features");
  return linear;
}

void refit_linear(const Prepared& prepared, const Plan& plan, TimeBudget& budget, Member& member) {
  const auto go_on = [&] {
    budget.report(0);
    return !budget.must_stop();
  };
  const Fold whole{
      {prepared.training.rows},
      true,
      std::make_shared<FoldEncoding>(FoldEncoding{.mean_squares = prepared.mean_squares})};
  solve(prepared, whole, plan.tolerance, prepared.run.pool, go_on, member);
  if (member.history.outcome == Outcome::interrupted && !budget.interrupted()) {
    member.history.outcome = Outcome::stopped_early;
  }
}

}  // namespace polytome
