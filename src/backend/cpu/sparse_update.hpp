#pragma once

#include <vector>

#include "backend/cpu/layout.hpp"
#include "data/sparse.hpp"

namespace polytome::cpu {

/// The update of a first layer with sparse inputs, whose weights lie as one line per input.
///
/// Where it is lazy, a step touches only the lines that its batch uses. An idle line's moments
/// stand still; when it is next used, it first takes the decoupled decay that it missed, and its L2
/// gradient counts once for each step since.
class SparseUpdate {
 public:
  struct Vectors {
    float* parameters;
    float* first_moments;
    float* second_moments;
  };

  SparseUpdate(const Kernels& kernels, const Layout& layout, Vectors vectors,
               std::size_t batch_size, bool lazy, ThreadPool& pool);

  /// Before the forward pass: finds the lines in use, and brings them up to date.
  void begin(const SparseMatrix& features, Rows batch);
  /// `deltas` is the layer's, as [unit][row]. Returns an estimate of its penalty.
  double finish(const UpdateRule& rule, ConstBlock deltas, std::size_t rows, bool parallel);
  /// Brings every line up to date.
  void settle();
  void archive_state(Archive& archive);

 private:
  void catch_up(std::size_t line);
  double update_band(const UpdateRule& rule, Span band, Block gradient);
  float update(const UpdateRule& rule, std::size_t offset, const float* gradient, double l2);

  const Kernels& kernels_;
  const PackedLayer& layer_;
  const Panel& panel_;
  Vectors vectors_;
  bool lazy_;
  ThreadPool& pool_;

  Buffer<std::uint32_t> used_;         // The lines of this step,
  std::vector<std::uint32_t> places_;  // and for each of those its place among them.
  SparseRows by_line_;                 // [place][row of the batch]
  OwnedBlock by_row_;                  // The deltas, as [row][unit].
  std::vector<OwnedBlock> gradients_;  // per worker
  Buffer<double> penalties_;           // per band

  std::uint64_t step_ = 0;
  double log_kept_ = 0;  // Σ log(1 − decay) over the steps so far
  std::vector<std::uint64_t> updated_at_;
  std::vector<double> log_kept_at_;
};

}  // namespace polytome::cpu
