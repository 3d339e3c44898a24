#pragma once

#include <vector>

#include "backend/cpu/layout.hpp"
#include "polytome/model.hpp"

namespace polytome::cpu {

/// A model's networks, packed for prediction. Scratch memory belongs to the calling threads.
class Predictor {
 public:
  Predictor(std::span<const Member> members, Task task, Scaling scaling);

  /// The caller has checked the sizes.
  void run(const Matrix& features, const Outputs& outputs, std::size_t threads) const;

 private:
  struct Packed {
    Packed(const Network& network, Layout::Order order, std::size_t lanes);
    Layout layout;
    Buffer<float> parameters;
  };
  struct Scratch;

  void run_block(const Matrix& features, std::size_t first, std::size_t rows,
                 const Outputs& outputs) const;
  void forward_many(const Packed& network, ConstBlock by_feature, std::size_t rows, Block logits,
                    Scratch& scratch) const;
  void forward_few(const Packed& network, ConstBlock by_row, std::size_t rows, Block logits,
                   Scratch& scratch) const;
  void decide(ConstBlock logits, std::size_t rows, std::int32_t* out) const;

  const Kernels& kernels_;
  Task task_;
  Scaling scaling_;
  std::vector<Packed> by_unit_;
  std::vector<Packed> by_input_;
  std::size_t logits_ = 0;
};

}  // namespace polytome::cpu
