#include "solve/preconditioner.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "backend/cpu/gather.hpp"
#include "base/arithmetic.hpp"
#include "base/random.hpp"
#include "solve/pieces.hpp"

namespace polytome {
namespace {

using ByRow = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr std::size_t most_curvatures = std::size_t{2} << 20;
constexpr std::size_t spare_floats = std::size_t{8} << 20;
constexpr double least_curvature = 1e-10;
constexpr double affordable_passes = 150;

/// Returns enough rows to estimate a matrix of second moments, which L-BFGS then corrects.
std::size_t rows_for_estimate(std::size_t size) { return std::max<std::size_t>(5 * size, 2000); }

/// Replaces the lower triangle by its Cholesky factor, after raising the diagonal by the fraction
/// 10^-digits, or by as much more as rounding makes necessary. Returns the smallest fraction of a
/// column's variance that the earlier columns leave unexplained.
template <class Matrix>
double factorize(Matrix& matrix, int digits) {
  using Scalar = Matrix::Scalar;
  const Eigen::Vector<Scalar, Eigen::Dynamic> diagonal = matrix.diagonal();
  matrix.template triangularView<Eigen::StrictlyUpper>() = matrix.transpose();  // This is a backup.
  for (; digits > -8; --digits) {
    matrix.diagonal() = diagonal * static_cast<Scalar>(1 + std::pow(10.0, -digits));
    if (Eigen::LLT<Eigen::Ref<Matrix>>(matrix).info() == Eigen::Success) break;
    matrix.template triangularView<Eigen::StrictlyLower>() = matrix.transpose();
  }
  return (matrix.diagonal().array().square() / diagonal.array()).minCoeff();
}

/// A column that the earlier ones determine exactly, as a category's last level is, leaves a
/// direction with no curvature. Without a penalty, rounding errors would push the weights along it
/// to any size. Doubling that column's diagonal entry holds its weight where it is instead.
void pin_redundant_columns(Eigen::MatrixXd& moments) {
  Eigen::MatrixXd factor = moments;
  factor.diagonal() = moments.diagonal().cwiseMax(1e-30);
  factorize(factor, 14);
  for (Eigen::Index j = 0; j < moments.rows(); ++j) {
    if (factor(j, j) * factor(j, j) < 1e-11 * moments(j, j)) moments(j, j) *= 2;
  }
}

}  // namespace

/// Matrices are kept relative to their mean curvature, so that their entries are near 1.
struct Preconditioner::Factor {
  Eigen::MatrixXf lower;
  double curvature = 0;
};

struct Preconditioner::Sample {
  std::vector<std::uint32_t> rows;
  std::vector<float> weights;
};

Preconditioner::Preconditioner(const Objective& objective, Head head,
                               std::span<const double> mean_squares)
    : objective_(objective),
      head_(head),
      pool_(objective.pool()),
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
  const std::size_t data_floats = objective.rows().size() * size_;
  const bool affordable = !is_given(objective.data().sparse) &&
                          cost_in_passes(1) <= affordable_passes &&
                          size_ * size_ <= std::max(spare_floats / 2, data_floats / 8);
  if (affordable) measure_rows();
  rebuild(affordable ? Form::shared : Form::diagonal);
}

Preconditioner::~Preconditioner() = default;

double Preconditioner::cost_in_passes(std::size_t matrices) const {
  const auto size = static_cast<double>(size_);
  const auto sampled =
      static_cast<double>(std::min(rows_for_estimate(size_), sampled_rows_.size()));
  // Costs count multiplications at the kernels' speed; factorizing runs several times slower.
  const double matrix = size * size * (sampled / 2 + size) * (precise_ ? 12 : 1);
  const double pass =
      static_cast<double>(objective_.row_count()) * size * (2 * static_cast<double>(outputs_) + 16);
  return static_cast<double>(matrices) * matrix / pass;
}

bool Preconditioner::refresh_if_due(std::size_t iteration, bool to_confirm) {
  const std::size_t data_floats = objective_.rows().size() * size_;
  const bool each_fits = outputs_ * size_ * size_ <= std::max(spare_floats, data_floats / 6);
  const Form form = form_ == Form::diagonal ? form_ : each_fits ? Form::per_output : Form::centered;
  // The centers take one pass.
  const double cost = form == Form::diagonal ? 0
                      : each_fits            ? cost_in_passes(outputs_)
                                             : cost_in_passes(1) + 1;
  // Curvature changes quickly at first and then settles, so each wait is longer than the last.
  const auto waited = static_cast<double>(iteration - rebuilt_at_);
  const bool due = to_confirm ? waited > 3 && 4 * cost <= static_cast<double>(iteration) + 40
                              : waited >= std::max(cost + 3, 2 * static_cast<double>(rebuilt_at_));
  if (!due) return false;
  rebuilt_at_ = iteration;
  rebuild(form);
  return true;
}

void Preconditioner::archive_state(Archive& archive) {
  archive("preconditioner.parameters", rebuilt_from_);
  archive("preconditioner.form", form_);
  archive("preconditioner.precise", precise_);
  archive("preconditioner.rebuilt_at", rebuilt_at_);
  if (!archive.restores()) return;
  objective_.backend().write(Backend::Vector::parameters, rebuilt_from_);
  rebuild(form_);
}

std::vector<float> Preconditioner::curvatures() {
  std::vector<float> values(sampled_rows_.size() * outputs_);
  objective_.backend().probabilities(objective_.data(), sampled_rows_, values);
  const float fraction = 1 / outputs_per_loss();
  mean_curvatures_.assign(outputs_, 0);
  for (std::size_t r = 0; r < sampled_rows_.size(); ++r) {
    const float weight = fraction * objective_.data().weight(sampled_rows_[r]);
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

// The centers use all the rows, as a sample would have too few of each class.
void Preconditioner::find_centers() {
  centers_ = objective_.mean_curvatures();
  const std::size_t weights = centers_.size() - outputs_;
  for (std::size_t c = 0; c < outputs_; ++c)
    centers_[weights + c] = std::max(centers_[weights + c], least_curvature);
  for (std::size_t i = 0; i < weights; i += outputs_) {
    for (std::size_t c = 0; c < outputs_; ++c) centers_[i + c] /= centers_[weights + c];
  }
}

void Preconditioner::rebuild(Form form) {
  form_ = form;
  rebuilt_from_.resize(size_ * outputs_);
  objective_.backend().read(Backend::Vector::parameters, rebuilt_from_);
  const std::vector<float> values = curvatures();
  if (form == Form::diagonal) return;
  if (form == Form::centered) find_centers();
  factors_.resize(form == Form::per_output ? outputs_ : 1);
  const std::size_t pooled = outputs_ / factors_.size();
  std::vector<double> of_rows(sampled_rows_.size());
  for (std::size_t f = 0; f < factors_.size(); ++f) {
    for (std::size_t r = 0; r < of_rows.size(); ++r) {
      const float* first = &values[r * outputs_ + f];
      of_rows[r] = ratio(std::accumulate(first, first + pooled, 0.0), pooled);
    }
    const double* first = &mean_curvatures_[f];
    factors_[f].curvature = ratio(std::accumulate(first, first + pooled, 0.0), pooled);
    const Sample sample = draw(of_rows, factors_[f].curvature);
    if (precise_) {
      estimate_precisely(sample, factors_[f]);
    } else {
      estimate(sample, factors_[f]);
    }
  }
  if (precise_) return;

  // Float32 sums cannot tell a nearly collinear column, such as the two ends of a short span, from
  // an exactly collinear one. The solver would then overlook it, and stop too soon.
  std::atomic<bool> unresolved = false;
  pool_.run(factors_.size(), [&](std::size_t f, std::size_t /*worker*/) {
    if (factorize(factors_[f].lower, 6) < 1e-5) unresolved = true;
  });
  precise_ = unresolved;
  if (precise_) rebuild(cost_in_passes(factors_.size()) <= affordable_passes ? form : Form::shared);
}

// Rows with rare or extreme values weigh far more in the second moments than their number.
void Preconditioner::measure_rows() {
  constexpr std::size_t batch = 64;
  const auto features = static_cast<Eigen::Index>(size_ - 1);
  const Eigen::VectorXf scales = Eigen::VectorXf::Map(column_scales_.data(), features);
  row_sizes_.resize(sampled_rows_.size());
  std::vector<Eigen::MatrixXf> scratch(pool_.size(), Eigen::MatrixXf(features, batch));
  const auto measure = [&](std::size_t task, std::size_t worker) {
    const std::size_t first = task * batch;
    const Rows rows =
        Rows(sampled_rows_).subspan(first, std::min(batch, row_sizes_.size() - first));
    Eigen::MatrixXf& block = scratch[worker];
    cpu::scaled_features(objective_.data(), rows, {block.data(), (size_ - 1) * batch});
    for (std::size_t r = 0; r < rows.size(); ++r) {
      const auto row = block.col(static_cast<Eigen::Index>(r));
      row_sizes_[first + r] =
          1 + row.cwiseProduct(scales).squaredNorm() / static_cast<float>(size_);
    }
  };
  pool_.run(divide_up(row_sizes_.size(), batch), measure, row_sizes_.size() * size_ > 500'000);
}

// Samples systematically, in proportion to each row's contribution to the matrix. A row is taken
// when the running sum passes a multiple of `stride`, and is weighted by its inverse probability.
Preconditioner::Sample Preconditioner::draw(std::span<const double> row_curvatures,
                                            double mean_curvature) const {
  const double total = mean_curvature * static_cast<double>(row_curvatures.size());
  const double stride =
      ratio(std::inner_product(row_sizes_.begin(), row_sizes_.end(), row_curvatures.begin(), 0.0),
            rows_for_estimate(size_));
  Sample sample;
  double running = 0.5;
  for (std::size_t r = 0; r < row_curvatures.size(); ++r) {
    const double chance = std::min(ratio(row_curvatures[r] * row_sizes_[r], stride), 1.0);
    running += chance;
    if (running < 1) continue;
    running -= 1;
    sample.rows.push_back(sampled_rows_[r]);
    sample.weights.push_back(static_cast<float>(row_curvatures[r] / chance / total));
  }
  return sample;
}

double Preconditioner::diagonal_entry(std::size_t j, double sampled, double curvature) const {
  const double scale = column_scales_[j];
  const double penalty = j + 1 < size_ ? objective_.layer().l2 * scale * scale / curvature : 0;
  return std::clamp(sampled + penalty, 1e-10, 1e30);
}

void Preconditioner::estimate(const Sample& sample, Factor& factor) const {
  const auto size = static_cast<Eigen::Index>(size_);
  factor.lower.setZero(size, size);
  objective_.backend().second_moments(objective_.data(), sample.rows, sample.weights,
                                      column_scales_, {factor.lower.data(), size_ * size_});
  for (Eigen::Index j = 0; j < size; ++j) {
    factor.lower(j, j) =
        static_cast<float>(diagonal_entry(j, factor.lower(j, j), factor.curvature));
  }
}

void Preconditioner::estimate_precisely(const Sample& sample, Factor& factor) const {
  constexpr std::size_t batch = 256;
  const auto size = static_cast<Eigen::Index>(size_);
  const Eigen::VectorXd scales = Eigen::VectorXf::Map(column_scales_.data(), size).cast<double>();
  Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(size, size);
  for (std::size_t first = 0; first < sample.rows.size(); first += batch) {
    const Rows rows = Rows(sample.rows).subspan(first, std::min(batch, sample.rows.size() - first));
    const auto count = static_cast<Eigen::Index>(rows.size());
    Eigen::MatrixXf features(size - 1, count);
    cpu::scaled_features(objective_.data(), rows, {features.data(), (size_ - 1) * rows.size()});
    Eigen::MatrixXd columns = Eigen::MatrixXd::Ones(size, count);
    columns.topRows(size - 1) = features.cast<double>();
    const Eigen::VectorXd roots =
        Eigen::VectorXf::Map(&sample.weights[first], count).cast<double>().cwiseSqrt();
    columns = scales.asDiagonal() * columns * roots.asDiagonal();
    sums.selfadjointView<Eigen::Lower>().rankUpdate(columns);
  }
  if (objective_.layer().l2 < 1e-7 * factor.curvature) pin_redundant_columns(sums);
  for (Eigen::Index j = 0; j < size; ++j)
    sums(j, j) = diagonal_entry(j, sums(j, j), factor.curvature);
  factorize(sums, 11);
  factor.lower = sums.cast<float>();
}

void Preconditioner::center_across_outputs(std::span<double> vector) const {
  if (head_ != Head::softmax) return;
  const std::size_t piece = divide_up(Piece::length, outputs_);
  pool_.run(divide_up(size_, piece), [&](std::size_t task, std::size_t /*worker*/) {
    for (std::size_t j = task * piece; j < std::min((task + 1) * piece, size_); ++j) {
      const auto line = vector.subspan(j * outputs_, outputs_);
      const double mean = ratio(std::accumulate(line.begin(), line.end(), 0.0), outputs_);
      for (double& value : line) value -= mean;
    }
  });
}

void Preconditioner::solve(const Factor& factor, std::size_t first_output, std::size_t outputs,
                           std::span<double> vector) const {
  const auto size = static_cast<Eigen::Index>(size_);
  auto part = ByRow::Map(vector.data(), size, outputs_).middleCols(first_output, outputs);
  const Eigen::VectorXd scales = Eigen::VectorXf::Map(column_scales_.data(), size).cast<double>();
  Eigen::MatrixXf x = (scales.asDiagonal() * part / factor.curvature).cast<float>();
  const auto solve_in_place = [&](auto&& values) {
    const auto lower = factor.lower.triangularView<Eigen::Lower>();
    lower.solveInPlace(values);
    lower.transpose().solveInPlace(values);
  };
  // Eigen's solver for matrices first packs the factor, which one column would not repay.
  outputs == 1 ? solve_in_place(x.col(0)) : solve_in_place(x);
  part = scales.asDiagonal() * x.cast<double>();
}

// With an output's mean curvature h, its center μ and the covariance Σ, the block's inverse takes
// (v, b) to (w, b / h − μ · w), where w = Σ⁻¹ (v − b μ). Where its last entry is 0, the second
// moments' inverse acts on a vector as Σ⁻¹ does.
void Preconditioner::solve_around_centers(std::size_t first_output, std::size_t outputs,
                                          std::span<double> vector) const {
  const auto features = static_cast<Eigen::Index>(size_ - 1);
  auto part = ByRow::Map(vector.data(), features + 1, outputs_).middleCols(first_output, outputs);
  const auto centers =
      ByRow::Map(centers_.data(), features + 1, outputs_).middleCols(first_output, outputs);
  const Eigen::RowVectorXd biases = part.row(features);
  part.topRows(features) -= centers.topRows(features) * biases.asDiagonal();
  part.row(features).setZero();
  solve(factors_[0], first_output, outputs, vector);
  part.row(features) =
      biases.cwiseQuotient(centers.row(features)) * outputs_per_loss() -
      centers.topRows(features).cwiseProduct(part.topRows(features)).colwise().sum();
}

// Adding one vector to every class changes no softmax, so steps stay out of those directions.
void Preconditioner::apply(std::span<double> vector) const {
  center_across_outputs(vector);
  // Many outputs that share a matrix are solved together, so that it is read less often.
  const std::size_t piece = form_ != Form::per_output && outputs_ > 32 ? 32 : 1;
  const auto solve_piece = [&](std::size_t task, std::size_t /*worker*/) {
    const std::size_t first = task * piece;
    const std::size_t count = std::min(piece, outputs_ - first);
    if (form_ == Form::centered) return solve_around_centers(first, count, vector);
    solve(factors_[form_ == Form::shared ? 0 : task], first, count, vector);
  };
  if (form_ != Form::diagonal) pool_.run(divide_up(outputs_, piece), solve_piece, size_ > 100);
  for (std::size_t j = 0; j < size_ && form_ == Form::diagonal; ++j) {
    const double square = 1 / (double{column_scales_[j]} * column_scales_[j]);
    const double penalty = j + 1 < size_ ? objective_.layer().l2 : 0;
    for (std::size_t c = 0; c < outputs_; ++c)
      vector[j * outputs_ + c] /= mean_curvatures_[c] * square + penalty;
  }
  center_across_outputs(vector);
}

}  // namespace polytome
