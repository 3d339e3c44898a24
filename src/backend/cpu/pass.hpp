#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "backend/cpu/forward.hpp"
#include "backend/cpu/gains.hpp"

namespace polytome::cpu {

/// A tape holds what the forward and backward passes leave for the weight gradients: for each
/// layer, ∂loss/∂W = deltas · inputs.
class Tape {
 public:
  /// Pass::run_by_row needs a tape that was made with `by_row`.
  Tape(const Layout& layout, std::size_t rows, std::size_t lanes, bool by_row = false);

  Block inputs(std::size_t panel) { return inputs_[panel].block(); }  // [row][input]
  Block deltas(std::size_t layer) { return deltas_[layer].block(); }  // [unit][row]
  /// Returns [row][unit], or null unless the tape is by row or the layer is dense and by input.
  Block deltas_by_row(std::size_t layer) { return deltas_by_row_[layer].block(); }
  float* losses() { return scores_.block()[0]; }
  float* accuracy() { return scores_.block()[1]; }

  /// Returns the loss and the accuracy, summed over the first `rows` rows.
  Score score(const Kernels& kernels, std::size_t rows);
  /// Sets `weights` to a tile's gradient over the first `rows` rows, or adds that to it. If the
  /// tile owns its biases, their gradient is added to `biases`.
  void gradient(const Kernels& kernels, const Panel& panel, const Tile& tile, std::size_t rows,
                Block weights, float* biases, bool add);

 private:
  std::vector<OwnedBlock> inputs_;
  std::vector<OwnedBlock> deltas_;
  std::vector<OwnedBlock> deltas_by_row_;
  OwnedBlock scores_;
};

/// Takes a block of rows through the network and back, while it is in one core's cache.
class Pass {
 public:
  struct Job {
    const Dataset& data;
    const float* parameters;
    Rows rows;
    Tape& tape;
    std::size_t tape_row = 0;   // The block starts at this tape row, a multiple of the lanes.
    std::size_t batch_row = 0;  // The block starts at this row of the batch.
    float loss_factor = 1;
    std::optional<std::uint64_t> dropout_key;  // Without a key there is no dropout.
    Rows upcoming;  // These are the rows of this thread's next job, if they are known.
  };

  /// With `gains`, the layout must have one slice, whose inputs are the embedding's outputs.
  Pass(const Kernels& kernels, const Layout& layout, Head head, std::size_t most_rows,
       const Gains* gains = nullptr);

  void forward(const Job& job);
  /// These two run the forward pass in stages. The first finds the first layer's sums over one
  /// slice of the features, perhaps in another Pass; the second adds the slices and does the rest.
  void forward_slice(const Job& job, std::size_t slice, Block sums, bool add = false);
  void forward_from_slices(const Job& job, std::span<OwnedBlock> sums);
  /// Puts each row's loss and the last layer's deltas on the tape. It must follow `forward`.
  void loss(const Job& job);
  /// Replaces the deltas that `loss` left by weight · p(1 − p).
  void curvatures(const Job& job);
  /// Completes the tape. It must follow `loss`.
  void backward(const Job& job);
  /// Runs `forward`, `loss` and `backward` on a few dense rows, with the units across the lanes.
  void run_by_row(const Job& job);
  /// Writes the results of `forward` as [rows][outputs].
  void outputs(const Job& job, bool as_probabilities, float* out);

 private:
  [[nodiscard]] Forward forward_of(const Job& job) const {
    return {kernels_, layout_, job.parameters, job.rows.size()};
  }
  void forward_after_first_sums(const Job& job);
  [[nodiscard]] Dropout dropout(const Job& job, std::size_t layer) const;

  const Kernels& kernels_;
  const Layout& layout_;
  Head head_;
  const Gains* gains_;
  std::vector<OwnedBlock> activations_;  // [unit][row] for each layer's inputs, and the logits
  OwnedBlock sparse_sums_;               // [row][unit]
  OwnedBlock targets_;
  Buffer<float> labels_;
  Buffer<float> weights_;
};

}  // namespace polytome::cpu
