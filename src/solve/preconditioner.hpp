#pragma once

#include <memory>
#include <span>
#include <vector>

#include "solve/objective.hpp"

namespace polytome {

/// An approximate inverse Hessian of a linear model, with one block per output.
///
/// An output's block is the features' second moments, weighted by its curvature p(1 − p). What
/// stands in for it depends on cost: its diagonal, one matrix for all outputs, or a matrix each.
///
/// An output's curvature lies mostly in the rows near its class, so its weights are strongly tied
/// to its bias. Where a matrix each would not fit, the one matrix therefore serves only as the
/// features' covariance, around a mean for each output.
class Preconditioner {
 public:
  /// `mean_squares` are those of the scaled features.
  Preconditioner(const Objective& objective, Head head, std::span<const double> mean_squares);
  ~Preconditioner();

  /// Rebuilds at the back end's parameters if the iterations since the last time have cost as much
  /// as that would or, `to_confirm` convergence, if it adds little. Returns whether it did.
  bool refresh_if_due(std::size_t iteration, bool to_confirm);

  /// Restoring builds the same matrices again, and so changes the back end's parameters.
  void archive_state(Archive& archive);
  /// Whether some columns are so nearly collinear that float32 sums cannot tell them apart.
  [[nodiscard]] bool is_precise() const { return precise_; }
  void apply(std::span<double> vector) const;

 private:
  enum class Form { diagonal, shared, per_output, centered };
  struct Factor;
  struct Sample;

  void rebuild(Form form);
  /// [sampled rows][outputs] of weight · p(1 − p); also sets `mean_curvatures_`.
  std::vector<float> curvatures();
  void find_centers();
  void measure_rows();
  [[nodiscard]] Sample draw(std::span<const double> row_curvatures, double mean_curvature) const;
  [[nodiscard]] double diagonal_entry(std::size_t j, double sampled, double curvature) const;
  /// Leaves the matrix to be factorized.
  void estimate(const Sample& sample, Factor& factor) const;
  /// In double, and factorized.
  void estimate_precisely(const Sample& sample, Factor& factor) const;
  [[nodiscard]] double cost_in_passes(std::size_t matrices) const;
  /// Multiplies some outputs' parts of the vector by the inverse of their one matrix.
  void solve(const Factor& factor, std::size_t first_output, std::size_t outputs,
             std::span<double> vector) const;
  void solve_around_centers(std::size_t first_output, std::size_t outputs,
                            std::span<double> vector) const;
  /// The sigmoid loss is a mean over the outputs.
  [[nodiscard]] float outputs_per_loss() const {
    return head_ == Head::sigmoid ? static_cast<float>(outputs_) : 1;
  }
  void center_across_outputs(std::span<double> vector) const;

  const Objective& objective_;
  Head head_;
  ThreadPool& pool_;
  std::size_t size_;  // features + 1
  std::size_t outputs_;
  std::vector<float> column_scales_;  // to unit mean square, which keeps float32 in range
  std::vector<std::uint32_t> sampled_rows_;
  std::vector<float> row_sizes_;
  std::vector<double> mean_curvatures_;
  /// [feature][output] of the curvature-weighted means, and then a row of the mean curvatures.
  std::vector<double> centers_;
  std::vector<Factor> factors_;
  Form form_ = Form::diagonal;
  bool precise_ = false;
  std::size_t rebuilt_at_ = 0;
  std::vector<float> rebuilt_from_;  // the parameters then
};

}  // namespace polytome
