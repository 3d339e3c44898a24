#include "solve/preconditioner.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/random.hpp"

namespace polytome {
namespace {

constexpr std::size_t most_curvatures = std::size_t{2} << 20;
constexpr std::size_t spare_floats = std::size_t{8} << 20;
constexpr double least_curvature = 1e-10;

/// Enough rows to estimate a matrix of second moments, which L-BFGS then corrects.
std::size_t rows_for_estimate(std::size_t size) { return std::max<std::size_t>(5 * size, 2000); }

}  // namespace

struct Preconditioner::Factor {
  Eigen::MatrixXf lower;  // A matrix's lower triangle, and then its Cholesky factor.
  double curvature = 0;   // The mean curvature for which it was estimated.

  void factorize() {
    // Rounding can leave collinear features just short of positive definite. The upper triangle
    // keeps a copy for trying again.
    const Eigen::VectorXf diagonal = lower.diagonal();
    lower.triangularView<Eigen::StrictlyUpper>() = lower.transpose();
    for (int digits = 6; digits > -8; --digits) {
      lower.diagonal() = diagonal * (1 + std::pow(10.0F, static_cast<float>(-digits)));
      if (Eigen::LLT<Eigen::Ref<Eigen::MatrixXf>>(lower).info() == Eigen::Success) return;
      lower.triangularView<Eigen::StrictlyLower>() = lower.transpose();
    }
  }
};

Preconditioner::Preconditioner(const Objective& objective, Head head,
                               std::vector<double> mean_squares, Team& team)
    : objective_(objective),
      head_(head),
      team_(team),
      size_(objective.layer().inputs + 1),
      outputs_(objective.layer().units),
      sampled_rows_(objective.rows().begin(), objective.rows().end()) {
  for (const double square : mean_squares) {
    column_scales_.push_back(square > 1e-30 ? static_cast<float>(1 / std::sqrt(square)) : 1);
  }
  column_scales_.push_back(1);
  const std::size_t most_rows = std::max(most_curvatures / outputs_, rows_for_estimate(size_));
  if (sampled_rows_.size() > most_rows) {
    Random(0, Stream::split).shuffle(std::span(sampled_rows_));
    sampled_rows_.resize(most_rows);
    std::ranges::sort(sampled_rows_);
  }
  constexpr double affordable_passes = 150;
  const std::size_t data_floats = objective.rows().size() * size_;
  const bool affordable = cost_in_passes(1) <= affordable_passes &&
                          size_ * size_ <= std::max(spare_floats / 2, data_floats / 8);
  rebuild(affordable ? Form::shared : Form::diagonal);
}

Preconditioner::~Preconditioner() = default;

double Preconditioner::cost_in_passes(std::size_t matrices) const {
  const auto size = static_cast<double>(size_);
  const auto sampled = static_cast<double>(std::min(rows_for_estimate(size_), sampled_rows_.size()));
  // In multiplications at the kernels' speed; factorizing runs several times slower.
  const double matrix = size * size * (sampled / 2 + size);
  const double pass = static_cast<double>(objective_.rows().size()) * size *
                      (2 * static_cast<double>(outputs_) + 16);
  return static_cast<double>(matrices) * matrix / pass;
}

bool Preconditioner::refresh_if_due(std::size_t iteration) {
  const std::size_t data_floats = objective_.rows().size() * size_;
  const bool each_fits = outputs_ * size_ * size_ <= std::max(spare_floats, data_floats / 6);
  const Form form = form_ != Form::diagonal && each_fits ? Form::per_output : form_;
  const double cost = form == Form::diagonal ? 0 : cost_in_passes(each_fits ? outputs_ : 1);
  // Curvature changes quickly at first and then settles, so each wait is longer than the last.
  const auto waited = static_cast<double>(iteration - rebuilt_at_);
  if (waited < std::max({cost + 3, 2 * static_cast<double>(rebuilt_at_)})) return false;
  rebuilt_at_ = iteration;
  rebuild(form);
  return true;
}

std::vector<float> Preconditioner::curvatures() {
  std::vector<float> values(sampled_rows_.size() * outputs_);
  objective_.backend().probabilities(objective_.data(), sampled_rows_, values);
  // The sigmoid loss is a mean over the outputs.
  const float share = head_ == Head::sigmoid ? 1 / static_cast<float>(outputs_) : 1;
  mean_curvatures_.assign(outputs_, 0);
  for (std::size_t r = 0; r < sampled_rows_.size(); ++r) {
    const float weight = share * objective_.data().weight(sampled_rows_[r]);
    for (std::size_t c = 0; c < outputs_; ++c) {
      float& value = values[r * outputs_ + c];
      value = weight * value * (1 - value);
      mean_curvatures_[c] += value;
    }
  }
  for (double& mean : mean_curvatures_) {
    mean = std::max(ratio(mean, sampled_rows_.size()), least_curvature);
  }
  return values;
}

void Preconditioner::rebuild(Form form) {
  form_ = form;
  const std::vector<float> values = curvatures();
  if (form == Form::diagonal) return;
  factors_.resize(form == Form::shared ? 1 : outputs_);
  const std::size_t pooled = outputs_ / factors_.size();
  std::vector<double> of_rows(sampled_rows_.size());
  for (std::size_t f = 0; f < factors_.size(); ++f) {
    for (std::size_t r = 0; r < of_rows.size(); ++r) {
      const float* first = &values[r * outputs_ + f];
      of_rows[r] = ratio(std::accumulate(first, first + pooled, 0.0), pooled);
    }
    const double* first = &mean_curvatures_[f];
    estimate(of_rows, ratio(std::accumulate(first, first + pooled, 0.0), pooled), factors_[f]);
  }
  team_.run(factors_.size(), [&](std::size_t f, std::size_t) { factors_[f].factorize(); });
}

void Preconditioner::estimate(std::span<const double> row_curvatures, double mean_curvature,
                              Factor& factor) const {
  // Systematic sampling in proportion to curvature: a row is taken each time the running sum passes
  // a multiple of `stride`, and stands for that much. Heavier rows stand for themselves.
  const double total = mean_curvature * static_cast<double>(row_curvatures.size());
  const double stride = ratio(total, rows_for_estimate(size_));
  std::vector<std::uint32_t> rows;
  std::vector<float> weights;
  double running = stride / 2;
  for (std::size_t r = 0; r < row_curvatures.size(); ++r) {
    running += std::min(row_curvatures[r], stride);
    if (running < stride) continue;
    running -= stride;
    rows.push_back(sampled_rows_[r]);
    weights.push_back(static_cast<float>(std::max(row_curvatures[r], stride) / total));
  }

  // The matrix is kept relative to the mean curvature, so its entries are near 1.
  const auto size = static_cast<Eigen::Index>(size_);
  factor.curvature = mean_curvature;
  factor.lower.setZero(size, size);
  objective_.backend().second_moments(objective_.data(), rows, weights, column_scales_,
                                      {factor.lower.data(), size_ * size_});
  for (Eigen::Index j = 0; j < size; ++j) {
    const double scale = column_scales_[j];
    const double penalty = j + 1 < size ? objective_.layer().l2 * scale * scale : 0;
    // The floor guards against a rare feature that the sample missed.
    const double entry = std::max(factor.lower(j, j), 0.01F) + penalty / mean_curvature;
    factor.lower(j, j) = static_cast<float>(std::min(entry, 1e30));
  }
}

void Preconditioner::center_across_outputs(std::span<double> vector) const {
  if (head_ != Head::softmax) return;
  for (std::size_t j = 0; j < size_; ++j) {
    const auto line = vector.subspan(j * outputs_, outputs_);
    const double mean = ratio(std::accumulate(line.begin(), line.end(), 0.0), outputs_);
    for (double& value : line) value -= mean;
  }
}

// Adding one vector to every class changes no softmax, so steps stay out of those directions.
void Preconditioner::apply(std::span<double> vector) const {
  center_across_outputs(vector);
  const auto solve_output = [&](std::size_t c, std::size_t /*worker*/) {
    const auto entry = [&](std::size_t j) -> double& { return vector[j * outputs_ + c]; };
    if (form_ == Form::diagonal) {
      for (std::size_t j = 0; j < size_; ++j) {
        const double scale = column_scales_[j];
        entry(j) /= mean_curvatures_[c] / (scale * scale) + (j + 1 < size_ ? objective_.layer().l2 : 0);
      }
      return;
    }
    const Factor& factor = factors_[form_ == Form::shared ? 0 : c];
    Eigen::VectorXf x(size_);
    for (std::size_t j = 0; j < size_; ++j) {
      x.data()[j] = static_cast<float>(entry(j) * column_scales_[j] / factor.curvature);
    }
    const auto lower = factor.lower.triangularView<Eigen::Lower>();
    lower.solveInPlace(x);
    lower.transpose().solveInPlace(x);
    for (std::size_t j = 0; j < size_; ++j) entry(j) = double{x.data()[j]} * column_scales_[j];
  };
  team_.run(outputs_, solve_output, form_ != Form::diagonal && size_ > 100);
  center_across_outputs(vector);
}

}  // namespace polytome
