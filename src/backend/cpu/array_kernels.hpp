// Kernels on users' own row-major arrays, which have no padding and may hold doubles.
#pragma once

#include <cstddef>
#include <cstdint>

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

}  // namespace polytome::cpu
