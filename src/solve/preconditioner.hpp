#pragma once

#include <memory>
#include <span>
#include <vector>

#include "solve/objective.hpp"

namespace polytome {

/// An approximate inverse Hessian of a linear model, with one block per output.
///
/// An output's block is the features' second moments, weighted by its curvature p(1 − p). Cost
/// decides how it is approximated: by its diagonal, one matrix for all outputs, or a matrix each.
///
/// An output's curvature lies mostly in the rows near its class, so its weights are strongly tied
/// to its bias. Where a matrix each would not fit, the one matrix therefore serves only as the
/// features' covariance, around a mean for each output.
class Preconditioner {
 public:
  /// `mean_squares` holds the mean square of each scaled feature.
  Preconditioner(const Objective& objective, Head head, std::span<const double> mean_squares);
  ~Preconditioner();

  /// Rebuilds at the back end's parameters once the iterations since the last rebuild have cost as
  /// much as one or, `to_confirm` convergence, if it is cheap. Returns whether it rebuilt.
  bool refresh_if_due(std::size_t iteration, bool to_confirm);

  /// Restoring builds the same matrices again, and so changes the back end's parameters.
  void archive_state(Archive& archive);
  /// Returns whether nearly collinear columns made the estimate switch from float32 to double.
  [[nodiscard]] bool is_precise() const { return precise_; }
  void apply(std::span<double> vector) const;

 private:
  enum class Form { diagonal, shared, per_output, centered };
  struct Factor;
  struct Sample;

  void rebuild(Form form);
  /// Returns weight · p(1 − p) as [sampled rows][outputs], and sets `mean_curvatures_`.
  std::vector<float> curvatures();
  void find_centers();
  void measure_rows();
  [[nodiscard]] Sample draw(std::span<const double> row_curvatures, double mean_curvature) const;
  [[nodiscard]] double diagonal_entry(std::size_t j, double sampled, double curvature) const;
  /// Estimates the matrix in float32, and leaves it for the caller to factorize.
  void estimate(const Sample& sample, Factor& factor) const;
  /// Estimates the matrix in double, and factorizes it.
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
  std::vector<float> column_scales_;  // Unit mean squares keep float32 in range.
  std::vector<std::uint32_t> sampled_rows_;
  std::vector<float> row_sizes_;
  std::vector<double> mean_curvatures_;
  /// This holds the curvature-weighted means as [feature][output], then a row of mean curvatures.
  std::vector<double> centers_;
  std::vector<Factor> factors_;
  Form form_ = Form::diagonal;
  bool precise_ = false;
  std::size_t rebuilt_at_ = 0;
  std::vector<float> rebuilt_from_;  // The last rebuild used these parameters.
};

}  // namespace polytome
