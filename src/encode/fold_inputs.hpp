#pragma once

#include "encode/fold_fitter.hpp"

namespace polytome {

/// Gives the encoded rows as a fold's own encoder would. Dense rows are scaled as they are
/// gathered, and sparse rows get a copy of their values.
class FoldInputs {
 public:
  /// `of_model` holds the inputs of the model's encoder, which this borrows.
  FoldInputs(const Dataset& of_model, const FoldEncoding& encoding);
  FoldInputs(const FoldInputs&) = delete;
  FoldInputs& operator=(const FoldInputs&) = delete;

  [[nodiscard]] const Dataset& data() const { return data_; }

 private:
  Scaling scaling_;
  Buffer<float> values_;
  Dataset data_;
};

/// Makes a network that was trained on a fold's inputs read those of the model's encoder.
void adopt_scaling(const InputScaling& scaling, Network& network);

}  // namespace polytome
