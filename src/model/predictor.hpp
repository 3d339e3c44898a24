#pragma once

#include <vector>

#include "model/member_kind.hpp"
#include "polytome/model.hpp"

namespace polytome {

/// Runs a model's members on encoded rows, blends their logits, and decides. Its scratch memory
/// belongs to the calling threads.
class Predictor {
 public:
  /// The predictor borrows the model.
  Predictor(const ModelParts& model, Scaling scaling);

  /// Returns whether this many rows take long enough to repay waking other threads.
  [[nodiscard]] bool worth_parallelizing(std::size_t rows) const;
  /// Returns the cost of one row, in multiplications.
  [[nodiscard]] std::size_t work() const { return work_; }
  /// The caller has checked the sizes.
  void run(const Inputs& inputs, const Outputs& outputs, std::size_t threads) const;
  /// Fills these rows of the outputs from each member's logits for them, as [row][logit].
  void run_from(std::span<const std::vector<float>> member_logits, cpu::Span rows,
                const Outputs& outputs) const;

 private:
  struct Scratch;

  void run_block(const Dataset& data, std::size_t total_rows, cpu::Span rows,
                 const Outputs& outputs) const;
  /// In both functions, find_logits(member, out) writes a member's own logits.
  template <class FindLogits>
  void conclude(std::size_t first, std::size_t rows, const Outputs& outputs, Scratch& scratch,
                const FindLogits& find_logits) const;
  template <class FindLogits>
  void combine(std::size_t rows, cpu::Block logits, Scratch& scratch,
               const FindLogits& find_logits) const;

  const cpu::Kernels& kernels_ = cpu::kernels();
  const ModelParts& model_;
  Scaling scaling_;
  std::vector<std::unique_ptr<MemberScorer>> scorers_;
  std::vector<std::size_t> widths_;  // Each member has this many logits.
  std::size_t logits_;
  std::size_t block_rows_ = 0;
  std::size_t work_ = 0;
};

}  // namespace polytome
