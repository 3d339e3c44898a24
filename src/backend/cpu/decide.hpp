#pragma once

#include "polytome/model.hpp"

namespace polytome::cpu {

/// Views logits that are stored by row or by output.
struct LogitView {
  const float* data = nullptr;
  std::size_t outputs = 0;
  std::size_t rows = 0;
  std::size_t row_step = 0;
  std::size_t output_step = 0;

  float operator()(std::size_t row, std::size_t output) const {
    return data[row * row_step + output * output_step];
  }
};

/// Writes a class per row or, for multi-label, [rows][labels] of 0 and 1. Ties go to the first
/// class.
void decide(Task task, const DecisionRule& rule, const LogitView& logits, std::int32_t* out);

}  // namespace polytome::cpu
