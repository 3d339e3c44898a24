#pragma once

#include <vector>

#include "backend/cpu/layout.hpp"
#include "polytome/model.hpp"

namespace polytome::cpu {

/// A model's networks, packed for prediction. Scratch memory belongs to the calling threads.
class Predictor {
 public:
  /// It borrows the model.
  Predictor(const ModelParts& model, Scaling scaling);

  /// Whether this many rows take long enough to wake other threads.
  [[nodiscard]] bool worth_parallelizing(std::size_t rows) const;
  /// Roughly, the multiplications for one row.
  [[nodiscard]] std::size_t work() const { return work_; }
  /// The caller has checked the sizes.
  void run(const Inputs& inputs, const Outputs& outputs, std::size_t threads) const;
  /// Fills these rows of the outputs from each member's logits for them, as [row][logit].
  void run_from(std::span<const std::vector<float>> member_logits, Span rows,
                const Outputs& outputs) const;

 private:
  struct Packed {
    Packed(const Network& network, Layout::Order order, std::size_t lanes, bool sparse);
    Layout layout;
    Buffer<float> parameters;
  };
  struct Scratch;

  void run_block(const Inputs& inputs, std::size_t first, std::size_t rows,
                 const Outputs& outputs) const;
  /// `out` gets the activations of the layer `last`.
  void run_member(LayerIndex last, const Inputs& block, std::size_t rows, Block out,
                  Scratch& scratch) const;
  /// In both, find_logits(member, out) writes a member's own logits.
  template <class FindLogits>
  void conclude(std::size_t first, std::size_t rows, const Outputs& outputs, Scratch& scratch,
                const FindLogits& find_logits) const;
  template <class FindLogits>
  void combine(std::size_t rows, Block logits, Scratch& scratch,
               const FindLogits& find_logits) const;
  void forward_many(const Packed& network, Span layers, ConstBlock inputs, std::size_t rows,
                    Block out, Scratch& scratch) const;
  void forward_from_rows(const Packed& network, std::size_t depth, const Inputs& block,
                         std::size_t rows, Block out, Scratch& scratch) const;
  void forward_few(const Packed& network, std::size_t depth, ConstBlock by_row, std::size_t rows,
                   Block out, Scratch& scratch) const;

  const Kernels& kernels_;
  const ModelParts& model_;
  Scaling scaling_;
  std::vector<Packed> for_blocks_;
  std::vector<Packed> for_few_;  // Empty for sparse inputs.
  bool transposes_ = false;      // Whether some member reads a block by feature.
  std::size_t logits_;
  std::size_t block_rows_ = 0;
  std::size_t work_ = 0;
};

}  // namespace polytome::cpu
