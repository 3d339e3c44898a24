// The automatic model. docs/automatic.md describes the method.
#pragma once

#include "automatic/time_budget.hpp"
#include "base/notes.hpp"
#include "data/clusters.hpp"
#include "train/problem.hpp"

namespace polytome {

/// Encoded rows, ready to be fitted.
struct Material {
  const Options& options;  // Resolved.
  const Context& context;
  const Notes& notes;
  ThreadPool& pool;
  const Subset& training;    // Its weights leave out those of the classes.
  const Subset& validation;  // The user's own, or empty.
  const Clusters& clusters;  // of the training rows
  std::span<const float> class_weights;
  const std::vector<double>& mean_squares;  // of the dense inputs
  double total_weight;                      // before the weights were normalized
  Feed feed;                                // With one, `validation` has rows.

  [[nodiscard]] const Examples& examples() const { return *training.examples; }
  [[nodiscard]] std::size_t rows() const { return feed.count(training.rows); }
  [[nodiscard]] Head head() const { return head_of(examples().task); }
  /// Where held-out rows come from.
  [[nodiscard]] const Subset& held() const { return validation.empty() ? training : validation; }
};

/// Gives the model its members and every later stage.
void fit_automatic(const Material& material, TimeBudget::Clock::time_point start,
                   ModelParts& model);

}  // namespace polytome
