#pragma once

#include <functional>
#include <vector>

#include "backend/cpu/pass.hpp"
#include "data/sparse.hpp"

namespace polytome::cpu {

/// The summed loss of a linear model on sparse rows, with its first and second derivatives.
///
/// Vectors have one line per feature and a last one for the biases, as `layout` says. A derivative
/// is Xᵀ times a matrix with a line per row. One call leaves that matrix behind, and
/// `for_each_band` then hands out the product in pieces, to be used while they are in cache.
class SparseLinear {
 public:
  using BandVisitor = std::function<void(std::size_t band, Span lines, Block product)>;

  SparseLinear(const Dataset& data, Rows rows, const Layer& layer, Head head, ThreadPool& pool);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] std::size_t stride() const { return layout_.panels()[0].stride; }
  [[nodiscard]] const std::vector<Span>& bands() const { return bands_; }

  /// Leaves what makes the product the gradient.
  Score evaluate(const float* parameters);
  /// At the last evaluation: leaves what makes the product H · direction, and returns
  /// direction · H · direction.
  double curvature_along(const float* direction);
  /// At the last evaluation: the Hessian's diagonal for each line, averaged over the outputs.
  void mean_diagonal(std::span<float> out);

  /// The product has the vectors' stride. Calls overlap.
  void for_each_band(const BandVisitor& visit);

 private:
  struct Worker {
    Pass pass;
    Tape tape;
    OwnedBlock by_row;
    Buffer<float> band;
  };

  [[nodiscard]] Rows block(std::size_t index) const;
  void record_curvatures(std::size_t first, Rows rows);

  const Kernels& kernels_;
  const Dataset& data_;
  Rows rows_;
  Head head_;
  ThreadPool& pool_;
  Layout layout_;
  std::size_t block_rows_;
  bool parallel_;
  SparseRows by_feature_;  // [line][place in `rows_`]
  std::vector<Span> bands_;
  std::vector<Worker> workers_;
  std::vector<Score> block_scores_;
  Buffer<float> left_;        // [row][stride]
  Buffer<float> curvatures_;  // [row][outputs]: p for a softmax, weight · p(1 − p) for sigmoids
  Buffer<float> row_curvatures_;
};

}  // namespace polytome::cpu
