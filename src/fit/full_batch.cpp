#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "fit/problem.hpp"
#include "fit/separation.hpp"
#include "solve/lbfgs.hpp"
#include "solve/newton.hpp"

namespace polytome {
namespace {

/// Returns the typical rounding error of a logit. It is large only where big terms cancel, as for
/// nearly equal columns of large numbers, and the solver's estimates then mean little.
double logit_rounding(const Network& network, const std::vector<double>& mean_squares) {
  const std::size_t outputs = network.layers[0].units;
  std::vector<double> terms(outputs);
  for (std::size_t i = 0; i < mean_squares.size() * outputs; ++i) {
    terms[i % outputs] += std::pow(network.parameters[i], 2) * mean_squares[i / outputs];
  }
  return 0x1p-24 * std::sqrt(std::ranges::max(terms));
}

/// Estimates mean squares from the sample. A feature that it lacks counts as half an occurrence.
std::vector<double> sparse_mean_squares(const Problem& problem) {
  const SparseMatrix& sparse = problem.training.sparse;
  const double per_row = 1 / static_cast<double>(problem.training_rows.size());
  std::vector<double> squares(sparse.columns);
  for (const std::size_t row : problem.training_rows) {
    for (std::int64_t e = sparse.starts[row]; e < sparse.starts[row + 1]; ++e)
      squares[sparse.indices[e]] += per_row * sparse.values[e] * sparse.values[e];
  }
  std::ranges::replace(squares, 0.0, per_row / 2);
  return squares;
}

}  // namespace

std::vector<std::size_t> fit_in_full_batches(const Problem& problem,
                                             const std::vector<double>& mean_squares,
                                             Member& member) {
  const Options& options = problem.options;
  Network& network = member.network();
  History& history = member.history;
  const auto most_iterations = static_cast<std::size_t>(*options.max_iterations);
  std::function<void()> publish;
  const std::function<Network()> snapshot = [&] {
    if (publish) publish();
    return network;
  };
  history.outcome = Outcome::interrupted;
  if (!problem.report({.epoch = 1, .epochs = most_iterations, .full_batch = true}, snapshot)) {
    return {};
  }

  const InputForm form = form_of(problem.training);
  const auto backend = make_backend(options, network.layers, problem.head, 0, problem.pool, form);
  double fraction = 0;
  const auto on_iteration = [&](const Iteration& iteration) {
    if (!std::isfinite(iteration.objective)) {
      fail("the loss overflows float32; let `scale` be auto, or rescale the features");
    }
    publish = iteration.publish;
    Epoch epoch{.loss = iteration.objective, .accuracy = iteration.accuracy};
    if (!problem.validation_rows.empty()) {
      backend->write(Backend::Vector::parameters, snapshot().parameters);
      problem.validate(*backend, penalty_of(network), epoch);
    }
    history.epochs.push_back(epoch);
    // The gap shrinks by a roughly steady factor per iteration, from about 1 to the tolerance.
    const double digits = std::log(iteration.relative_gap) / std::log(*options.tolerance);
    if (digits > fraction) fraction = std::min(digits, 1.0);
    return problem.report({.epoch = history.epochs.size(),
                           .epochs = most_iterations,
                           .full_batch = true,
                           .epoch_ended = true,
                           .fraction = fraction,
                           .scores = epoch},
                          snapshot);
  };
  Resumption resumption;
  if (Checkpoint* checkpoint = problem.checkpoint) {
    resumption = {[checkpoint](const auto& archive_state) { checkpoint->restore(archive_state); },
                  [checkpoint](const auto& archive_state) { checkpoint->offer(archive_state); }};
  }
  // Newton's method keeps something for every row, so a feed's sparse rows go to L-BFGS.
  if (form == InputForm::dense || problem.feed.cache != nullptr) {
    backend->write(Backend::Vector::parameters, network.parameters);
    Objective objective(*backend, problem.training, problem.training_rows, network.layers[0],
                        problem.pool, problem.feed);
    Preconditioner preconditioner(
        objective, problem.head,
        form == InputForm::dense ? mean_squares : sparse_mean_squares(problem));
    history.outcome = minimize(objective, preconditioner, network.parameters, *options.tolerance,
                               most_iterations, on_iteration, resumption);
    if (history.outcome == Outcome::converged && logit_rounding(network, mean_squares) > 0.003) {
      history.outcome = Outcome::not_converged;
    }
  } else {
    cpu::SparseLinear loss(problem.training, problem.training_rows, network.layers[0], problem.head,
                           problem.pool);
    history.outcome =
        minimize_sparse(loss, problem.training_rows.size(), network.parameters, *options.tolerance,
                        most_iterations, on_iteration, problem.pool, resumption);
  }
  history.kept_epoch = history.epochs.size();
  if (network.layers[0].l2 > 0 || history.outcome == Outcome::interrupted) return {};
  std::vector<std::size_t> separated = separated_outputs(problem, *backend, network);
  if (!separated.empty()) history.outcome = Outcome::no_optimum;
  return separated;
}

}  // namespace polytome
