#pragma once

#include <vector>

#include "backend/cpu/layout.hpp"
#include "data/sparse.hpp"

namespace polytome::cpu {

/// Updates a first layer with sparse inputs, whose weights are stored as one line per input.
///
/// A lazy update touches only the lines that its batch uses. An idle line's moments do not change;
/// when the line is next used, it first takes the decoupled decay that it missed, and its L2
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

  /// Finds the lines that the batch uses and brings them up to date, before the forward pass.
  void begin(const SparseMatrix& features, Rows batch);
  /// Updates the layer from its `deltas`, which are [unit][row]. Returns its estimated L2 penalty.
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

  Buffer<std::uint32_t> used_;         // This step uses these lines.
  std::vector<std::uint32_t> places_;  // Each used line has its index in `used_` here.
  SparseRows by_line_;                 // [place][row of the batch]
  OwnedBlock by_row_;                  // This holds the deltas as [row][unit].
  std::vector<OwnedBlock> gradients_;  // [worker]
  Buffer<double> penalties_;           // [band]

  std::uint64_t step_ = 0;
  double log_kept_ = 0;  // Σ log(1 − decay) over the steps so far
  std::vector<std::uint64_t> updated_at_;
  std::vector<double> log_kept_at_;
};

}  // namespace polytome::cpu
