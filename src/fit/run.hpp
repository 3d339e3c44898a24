#pragma once

#include <chrono>
#include <optional>

#include "fit/checkpoint.hpp"
#include "stream/row_source.hpp"

namespace polytome {

/// Holds the resolved options of one call to train(), and the resources that every stage uses.
struct Run {
  /// Throws a UsageError if the options do not fit each other, the data or the context.
  Run(const Data& data, const Options& given, const Context& context);

  [[nodiscard]] bool is_automatic() const { return options.model == ModelKind::automatic; }
  [[nodiscard]] bool is_full_batch() const { return options.optimizer == Optimizer::lbfgs; }
  [[nodiscard]] bool is_minibatch() const { return !is_automatic() && !is_full_batch(); }
  /// Returns whether later calls may bring more rows, perhaps of classes that these lack.
  [[nodiscard]] bool expects_more_rows() const {
    return context.keep_optimizer_state && is_minibatch();
  }
  [[nodiscard]] bool normalizes_weights() const { return options.normalize_weights.value_or(true); }
  [[nodiscard]] Reading reading() {
    return {options, context, notes, pool, checkpoint && checkpoint->has_plain_sample()};
  }

  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  const Context& context;
  const ModelParts* start;  // Training continues from this model, unless it is null.
  Options options;          // Defaults that depend on the data are filled in by prepare().
  Notes notes;
  ThreadPool pool;
  std::optional<Checkpoint> checkpoint;
};

}  // namespace polytome
