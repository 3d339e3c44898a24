#pragma once

#include <Eigen/Core>
#include <utility>
#include <vector>

#include "automatic/plan.hpp"
#include "backend/cpu/decide.hpp"

namespace polytome {

/// Logits are [held-out row][output], stored column by column.
using Logits = Eigen::ArrayXXf;

inline cpu::LogitView view_of(const Logits& logits) {
  const auto rows = static_cast<std::size_t>(logits.rows());
  return {logits.data(), static_cast<std::size_t>(logits.cols()), rows, 1, rows};
}

/// Returns the softmax or the sigmoids of held-out logits, computed by the training kernels.
Logits normalized(Head head, const Logits& logits);
/// Returns each row's loss. For sigmoids it is the mean over the outputs; a NaN target adds 0.
Eigen::ArrayXf cross_entropy(Head head, const Logits& logits, const Logits& targets,
                             float smoothing = 0);

/// Holds the rows that any fold holds out, with their targets.
struct HeldOut {
  HeldOut(const Prepared& prepared, const Plan& plan);

  [[nodiscard]] Eigen::Index size() const { return targets.rows(); }
  /// Deals the clusters into `parts` at random, and returns the part that has this row.
  [[nodiscard]] std::uint32_t part_of(Eigen::Index row, std::uint32_t parts) const {
    const std::uint32_t scrambled = clusters[row] * 0x9e3779b1;
    return std::uint64_t{scrambled} * parts >> 32;
  }
  [[nodiscard]] bool is_of_class(Eigen::Index row, std::size_t j) const {
    return labels.empty() ? targets(row, static_cast<Eigen::Index>(j)) > 0.5F
                          : std::cmp_equal(labels[row], j);
  }
  /// Averages each row's logits over the folds that hold it out. by_fold[f] is [its rows][outputs].
  [[nodiscard]] Logits gather(const Plan& plan, std::span<const std::vector<float>> by_fold) const;
  /// Returns a column per class, so two for a binary model.
  [[nodiscard]] Logits probabilities(const Logits& logits) const;
  /// Returns each row's loss, which for multi-label is the mean over the known labels.
  [[nodiscard]] Eigen::ArrayXf losses(const Logits& logits) const;

  Task task;
  std::vector<std::uint32_t> rows;      // The rows are in ascending order.
  std::vector<std::uint32_t> clusters;  // Each row's cluster is below `cluster_count`.
  std::size_t cluster_count = 0;
  std::vector<std::int32_t> labels;  // This is empty for multi-label.
  Logits targets;                    // An unknown target is NaN.
  Eigen::ArrayXf weights;            // The weights average 1.
  Eigen::ArrayXf prior;              // These logits give the classes' rates in training.
};

}  // namespace polytome
