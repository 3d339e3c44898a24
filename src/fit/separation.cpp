#include "fit/separation.hpp"

#include <Eigen/Eigenvalues>
#include <cmath>
#include <numeric>
#include <ranges>

#include "backend/cpu/gather.hpp"

namespace polytome {
namespace {

/// A side is a softmax class, or the negative or the positive rows of one sigmoid output. This
/// holds the range of each input on each side, and how much probability crosses between sides.
class Sides {
 public:
  Sides(Head head, std::size_t inputs, std::size_t outputs)
      : is_softmax_(head == Head::softmax),
        outputs_(outputs),
        count_(static_cast<Eigen::Index>(is_softmax_ ? outputs : 2 * outputs)),
        highs_(Eigen::ArrayXXf::Constant(static_cast<Eigen::Index>(inputs), count_, -INFINITY)),
        lows_(-highs_),
        entries_(Eigen::ArrayXXf::Zero(highs_.rows(), count_)),
        rows_(Eigen::ArrayXd::Zero(count_)),
        crossings_(
            Eigen::ArrayXXf::Zero(is_softmax_ ? count_ : 1, static_cast<Eigen::Index>(outputs))) {}

  void add(const Dataset& data, std::uint32_t row, const float* probabilities) {
    dense_.resize(static_cast<Eigen::Index>(data.features.columns));
    if (dense_.size() > 0) cpu::scaled_features(data, {&row, 1}, {dense_.data(), data.width()});
    for (Eigen::Index j = 0; j < crossings_.cols(); ++j) {
      const float target = data.target(row, j, outputs_);
      if (target > 0) add_to(is_softmax_ ? j : 2 * j + 1, data, row);
      if (is_softmax_ && target > 0) {
        crossings_.col(j) = crossings_.col(j).max(Eigen::ArrayXf::Map(probabilities, count_));
      } else if (!is_softmax_ && !std::isnan(target)) {
        if (target < 1) add_to(2 * j, data, row);
        const float wrong =
            std::max(target > 0 ? 1 - probabilities[j] : 0, target < 1 ? probabilities[j] : 0);
        crossings_(0, j) = std::max(crossings_(0, j), wrong);
      }
    }
  }

  /// Counts the zeros that sparse rows leave out, and merges the ranges of a group's processes.
  void finish(Group* group) {
    for (Eigen::Index side = 0; side < count_; ++side) {
      const auto has_zero = entries_.col(side) < static_cast<float>(rows_[side]);
      highs_.col(side) = has_zero.select(highs_.col(side).max(0), highs_.col(side));
      lows_.col(side) = has_zero.select(lows_.col(side).min(0), lows_.col(side));
    }
    if (group == nullptr) return;
    lows_ = -lows_;
    for (Eigen::ArrayXXf* own : {&highs_, &lows_, &crossings_}) {
      for (const std::string& bytes :
           group->gather({reinterpret_cast<const char*>(own->data()), own->size() * sizeof(float)}))
        *own = own->max(Eigen::ArrayXXf::Map(reinterpret_cast<const float*>(bytes.data()),
                                             own->rows(), own->cols()));
    }
    lows_ = -lows_;
  }

  [[nodiscard]] std::vector<std::size_t> separated() const {
    std::vector<bool> is_separated = is_softmax_ ? classes_apart() : std::vector<bool>(outputs_);
    for (Eigen::Index j = 0; j < crossings_.cols() && !is_softmax_; ++j)
      is_separated[j] = crossings_(0, j) < 0.5F;
    const Eigen::Index width = is_softmax_ ? count_ : 2;
    for (Eigen::Index first = 0; first < count_; first += width) {
      for (Eigen::Index input = 0; input < highs_.rows(); ++input) {
        const auto highs = highs_.row(input).segment(first, width);
        const auto lows = lows_.row(input).segment(first, width);
        for (const Eigen::Index side : {side_above(lows, highs), side_above(-highs, -lows)}) {
          if (side >= 0) is_separated[is_softmax_ ? side : first / 2] = true;
        }
      }
    }
    std::vector<std::size_t> outputs;
    for (std::size_t j = 0; j < outputs_; ++j) {
      if (is_separated[j]) outputs.push_back(j);
    }
    return outputs;
  }

 private:
  void add_to(Eigen::Index side, const Dataset& data, std::uint32_t row) {
    if (const SparseMatrix& sparse = data.sparse; is_given(sparse)) {
      ++rows_[side];
      for (std::int64_t e = sparse.starts[row]; e < sparse.starts[row + 1]; ++e) {
        const std::int32_t input = sparse.indices[e];
        highs_(input, side) = std::max(highs_(input, side), sparse.values[e]);
        lows_(input, side) = std::min(lows_(input, side), sparse.values[e]);
        ++entries_(input, side);
      }
      return;
    }
    highs_.col(side) = highs_.col(side).max(dense_);
    lows_.col(side) = lows_.col(side).min(dense_);
  }

  /// Returns a side that has no value below any of the other sides', or −1. The input must vary.
  template <class Values>
  static Eigen::Index side_above(const Values& lows, const Values& highs) {
    Eigen::Index top = 0;
    if (!(highs.maxCoeff(&top) > lows.minCoeff())) return -1;
    for (Eigen::Index side = 0; side < lows.size(); ++side) {
      if (highs[side] == highs[top] && lows[side] > lows[top]) top = side;
    }
    return (highs > lows[top]).count() == (highs[top] > lows[top] ? 1 : 0) ? top : -1;
  }

  /// Classes are linked where a row of one has a noticeable probability of the other. Returns those
  /// outside the largest linked set or, if no two are linked, all of them.
  [[nodiscard]] std::vector<bool> classes_apart() const {
    std::vector<Eigen::Index> set_of(count_);
    std::ranges::iota(set_of, 0);
    for (Eigen::Index a = 0; a < count_; ++a) {
      for (Eigen::Index b = 0; b < count_; ++b) {
        if (crossings_(a, b) > 0.1F / static_cast<float>(count_) && set_of[a] != set_of[b])
          std::ranges::replace(set_of, auto(set_of[a]), auto(set_of[b]));
      }
    }
    const auto size_of = [&](Eigen::Index set) { return std::ranges::count(set_of, set); };
    const Eigen::Index largest = std::ranges::max(set_of, {}, size_of);
    const auto is_apart = [&, are_alone = size_of(largest) == 1](Eigen::Index set) {
      return are_alone || set != largest;
    };
    return {std::from_range, std::views::transform(set_of, is_apart)};
  }

  bool is_softmax_;
  std::size_t outputs_;
  Eigen::Index count_;
  Eigen::ArrayXXf highs_;    // [input][side]
  Eigen::ArrayXXf lows_;     // [input][side]
  Eigen::ArrayXXf entries_;  // This counts each input's entries in the sparse rows of each side,
  Eigen::ArrayXd rows_;      // and this counts those rows.
  /// For a softmax, (a, b) is the highest probability of class a in a row of class b. For a
  /// sigmoid, it is the highest probability of the wrong answer.
  Eigen::ArrayXXf crossings_;
  Eigen::ArrayXf dense_;
};

/// Looks for a boundary of several inputs that has rows of both classes on it, for one sigmoid
/// output. The rows whose logits stay small span that boundary. If the part of the weights that
/// is normal to it puts no row on the wrong side, the loss falls along that direction for ever.
bool has_tied_boundary(const Dataset& data, Rows rows, const Network& network, std::size_t output) {
  const std::size_t outputs = network.layers[0].units;
  const auto size = static_cast<Eigen::Index>(data.width() + 1);
  Eigen::MatrixXf inputs(size - 1, std::ssize(rows));
  cpu::scaled_features(data, rows, {inputs.data(), static_cast<std::size_t>(inputs.size())});
  Eigen::MatrixXd signed_rows(size, std::ssize(rows));  // A row whose label is unknown is 0.
  for (const auto [r, row] : std::views::enumerate(rows)) {
    const float target = data.target(row, output, outputs);
    if (target > 0 && target < 1) return false;
    signed_rows.col(r) << inputs.col(r).cast<double>(), 1;
    signed_rows.col(r) *= std::isnan(target) ? 0 : 2 * target - 1;
  }
  Eigen::VectorXd weights(size);
  for (Eigen::Index j = 0; j < size; ++j) weights[j] = network.parameters[j * outputs + output];
  const Eigen::VectorXd margins = signed_rows.transpose() * weights;
  return std::ranges::any_of(std::array{3.0, 7.0}, [&](double most) {
    const Eigen::MatrixXd near =
        signed_rows * (margins.array() < most).cast<double>().matrix().asDiagonal();
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> moments(near * near.transpose());
    const auto normals = moments.eigenvectors().leftCols(
        (moments.eigenvalues().array() < 1e-12 * moments.eigenvalues().maxCoeff()).count());
    const Eigen::VectorXd gains =
        signed_rows.transpose() * (normals * (normals.transpose() * weights));
    return gains.maxCoeff() > 1 && gains.minCoeff() > -1e-4 * gains.maxCoeff();
  });
}

}  // namespace

std::vector<std::size_t> separated_outputs(const Problem& problem, Backend& backend,
                                           const Network& network) {
  constexpr std::size_t block_rows = 1024;
  const Layer& layer = network.layers[0];
  Sides sides(problem.head, layer.inputs, layer.units);
  backend.write(Backend::Vector::parameters, network.parameters);
  std::vector<float> probabilities(block_rows * layer.units);
  for (std::size_t w = 0; w < problem.feed.windows(); ++w) {
    const auto [data, rows] =
        problem.feed.window({problem.training, problem.training_rows}, std::nullopt, w);
    for (const Rows block : std::views::chunk(rows, block_rows)) {
      backend.probabilities(data, block, probabilities);
      for (std::size_t r = 0; r < block.size(); ++r)
        sides.add(data, block[r], &probabilities[r * layer.units]);
    }
  }
  sides.finish(problem.feed.group);
  std::vector<std::size_t> separated = sides.separated();
  const bool is_small = problem.feed.cache == nullptr && !is_given(problem.training.sparse) &&
                        layer.inputs <= 300 &&
                        layer.units * layer.inputs * problem.training_rows.size() <= 5'000'000;
  for (std::size_t j = 0; j < layer.units && is_small && problem.head == Head::sigmoid; ++j) {
    if (!std::ranges::contains(separated, j) &&
        has_tied_boundary(problem.training, problem.training_rows, network, j))
      separated.push_back(j);
  }
  return separated;
}

}  // namespace polytome
