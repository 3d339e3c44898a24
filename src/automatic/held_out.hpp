#pragma once

#include <Eigen/Core>
#include <utility>
#include <vector>

#include "automatic/plan.hpp"
#include "backend/cpu/decide.hpp"

namespace polytome {

/// [held-out row][output]; an output's values lie together.
using Logits = Eigen::ArrayXXf;

inline cpu::LogitView view_of(const Logits& logits) {
  const auto rows = static_cast<std::size_t>(logits.rows());
  return {logits.data(), static_cast<std::size_t>(logits.cols()), rows, 1, rows};
}

/// These run the training kernels on held-out logits. The first gives a softmax or sigmoids.
Logits normalized(Head head, const Logits& logits);
/// Returns each row's loss. For sigmoids it is the mean over the outputs, where a NaN target adds
/// 0.
Eigen::ArrayXf cross_entropy(Head head, const Logits& logits, const Logits& targets,
                             float smoothing = 0);

/// The rows that any fold holds out, and the truth about them.
struct HeldOut {
  HeldOut(const Prepared& prepared, const Plan& plan);

  [[nodiscard]] Eigen::Index size() const { return targets.rows(); }
  [[nodiscard]] bool is_of_class(Eigen::Index row, std::size_t j) const {
    return labels.empty() ? targets(row, static_cast<Eigen::Index>(j)) > 0.5F
                          : std::cmp_equal(labels[row], j);
  }
  /// Each row's mean over the folds that hold it out. by_fold[f] is [fold f's rows][outputs].
  [[nodiscard]] Logits gather(const Plan& plan, std::span<const std::vector<float>> by_fold) const;
  /// A column per class, so two for a binary model.
  [[nodiscard]] Logits probabilities(const Logits& logits) const;
  /// For multi-label, the mean over the labels.
  [[nodiscard]] Eigen::ArrayXf losses(const Logits& logits) const;

  Task task;
  std::vector<std::uint32_t> rows;      // ascending
  std::vector<std::uint32_t> clusters;  // Numbered below `cluster_count`.
  std::size_t cluster_count = 0;
  std::vector<std::int32_t> labels;  // Empty for multi-label.
  Logits targets;                    // NaN where unknown.
  Eigen::ArrayXf weights;            // Their mean is 1.
  Eigen::ArrayXf prior;              // The logits of the classes' rates in training.
};

}  // namespace polytome
