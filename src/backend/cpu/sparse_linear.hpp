#pragma once

#include <functional>
#include <vector>

#include "backend/cpu/pass.hpp"
#include "data/sparse.hpp"

namespace polytome::cpu {

/// Computes the summed loss of a linear model on sparse rows, and its first and second derivatives.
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

  /// Returns the score. Afterwards, `for_each_band` gives the gradient.
  Score evaluate(const float* parameters);
  /// Returns direction · H · direction, where H is the Hessian at the last evaluation. Afterwards,
  /// `for_each_band` gives H · direction.
  double curvature_along(const float* direction);
  /// Writes each line's Hessian diagonal at the last evaluation, averaged over the outputs.
  void mean_diagonal(std::span<float> out);

  /// Visits the bands concurrently. Each product has the vectors' stride.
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
  Buffer<float> curvatures_;  // [row][outputs] holds p (softmax) or weight · p(1 − p) (sigmoid).
  Buffer<float> row_curvatures_;
};

}  // namespace polytome::cpu
