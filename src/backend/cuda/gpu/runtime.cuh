// Every queue on the GPU uses these wrappers around the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <string>

#include "backend/cuda/queue.hpp"
#include "polytome/error.hpp"

namespace polytome::cuda {

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // This clears the error, which a later launch would otherwise report again.
  throw Error(std::string("CUDA failed: ") + cudaGetErrorString(status));
}

/// A release cannot throw. It fails only after the GPU has failed, which the next call reports.
/// None of these waits for the device, so none can disturb another thread's graph capture.
struct Release {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
  void operator()(cudaGraph_t graph) const { cudaGraphDestroy(graph); }
  void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
};
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Selects the first visible GPU on the calling thread until the scope ends. Another library, such
/// as PyTorch, may have selected a different one.
class OnOurGpu {
 public:
  OnOurGpu() {
    check(cudaGetDevice(&earlier_));
    if (earlier_ != 0) check(cudaSetDevice(0));
  }
  OnOurGpu(const OnOurGpu&) = delete;
  ~OnOurGpu() {
    if (earlier_ != 0) cudaSetDevice(earlier_);
  }

 private:
  int earlier_ = 0;
};

inline Owned<cudaStream_t> new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Owned<cudaStream_t>(stream);
}

/// The next two functions implement Queue::allocate.
std::shared_ptr<std::byte> allocate_on_device(std::size_t bytes, cudaStream_t stream);
std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes);
std::size_t free_device_bytes();

/// Loads cuBLASLt, or throws a UsageError that says how to get it.
void require_blas();

/// Runs one stream's matrix products through cuBLASLt.
class Products {
 public:
  explicit Products(cudaStream_t stream);
  ~Products();

  void multiply(const Product& product);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace polytome::cuda
