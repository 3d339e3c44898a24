// These kernels work on users' row-major arrays, which have no padding and may hold doubles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "data/dataset.hpp"

namespace polytome::cpu {

template <class T>
struct ArrayJob {
  enum class Function { softmax, log_softmax, sigmoid, cross_entropy };

  Function function = Function::softmax;
  const T* logits = nullptr;
  std::size_t rows = 0;
  std::size_t classes = 0;
  const std::int32_t* labels = nullptr;  // Cross-entropy has these or `targets`.
  const T* targets = nullptr;
  T* out = nullptr;
};

void run_array_job(const ArrayJob<float>& job);
void run_array_job(const ArrayJob<double>& job);

/// Holds each column's Σ w, Σ w · d and Σ w · d², with d = x − first. NaN values are skipped.
struct MomentSums {
  double total_weight = 0;
  std::vector<double> weights;
  std::vector<double> differences;
  std::vector<double> squares;
};

MomentSums sum_moments(const Matrix& matrix, Rows rows, std::span<const float> weights,
                       std::span<const double> first);

}  // namespace polytome::cpu
