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
  /// Returns the fraction of so many rows that one split holds out, which may be 0.
  [[nodiscard]] double validation_fraction(std::size_t rows) const {
    if (is_full_batch() || context.validation) return 0;
    const bool is_wanted = is_automatic() || (*options.patience > 0 && rows >= 50);
    return options.validation_fraction.value_or(is_wanted ? 0.1 : 0);
  }
  [[nodiscard]] Rules rules() const { return checkpoint ? checkpoint->rules() : Rules::current; }
  [[nodiscard]] Reading reading() { return {options, context, notes, pool, rules()}; }

  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  const Context& context;
  const ModelParts* start;  // Training continues from this model, unless it is null.
  Options options;          // Defaults that depend on the data are filled in by prepare().
  Notes notes;
  ThreadPool pool;
  std::optional<Checkpoint> checkpoint;
};

}  // namespace polytome
