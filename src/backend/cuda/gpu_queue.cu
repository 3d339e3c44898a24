// The queue on a CUDA stream, with cuBLASLt for the products.
#include <cublasLt.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <string>

#include "backend/cuda/queue.hpp"
#include "polytome/error.hpp"

namespace polytome::cuda {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw Error(std::string("CUDA failed: ") + cudaGetErrorString(status));
}

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw Error(std::string("cuBLASLt failed: ") + cublasLtGetStatusString(status));
}

/// A release cannot throw. It fails only once the GPU has, which the next call reports.
struct Release {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  void operator()(cublasLtHandle_t library) const { cublasLtDestroy(library); }
  void operator()(cudaGraph_t graph) const { cudaGraphDestroy(graph); }
  void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
};
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

template <class Work>
__global__ void run_threads(const Work work, std::size_t threads) {
  const std::size_t thread = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (thread < threads) work(thread);
}

cublasLtMatrixLayoutOpaque_t layout_of(const Gemm::Operand& operand) {
  cublasLtMatrixLayoutOpaque_t layout{};
  check(cublasLtMatrixLayoutInit(&layout, CUDA_R_32F, operand.height, operand.width,
                                 static_cast<std::int64_t>(operand.stride)));
  return layout;
}

class GpuQueue final : public Queue {
 public:
  explicit GpuQueue(Precision precision)
      : compute_(precision == Precision::tf32   ? CUBLAS_COMPUTE_32F_FAST_TF32
                 : precision == Precision::bf16 ? CUBLAS_COMPUTE_32F_FAST_16BF
                                                : CUBLAS_COMPUTE_32F) {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream);
    cublasLtHandle_t library = nullptr;
    check(cublasLtCreate(&library));
    library_.reset(library);
    workspace_ = allocate(workspace_bytes, Place::device);
  }

  std::shared_ptr<std::byte> allocate(std::size_t bytes, Place place) override {
    void* memory = nullptr;
    const bool pinned = place == Place::pinned;
    const cudaError_t status = pinned ? cudaMallocHost(&memory, bytes) : cudaMalloc(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();  // Clears it.
      throw Error(std::string(pinned ? "the host has no pinned" : "the GPU has no") +
                  " memory for " + std::to_string(bytes / 1'000'000 + 1) +
                  " MB more; use a smaller network or `batch_size`");
    }
    check(status);
    std::shared_ptr<std::byte> owned(static_cast<std::byte*>(memory),
                                     pinned ? cudaFreeHost : cudaFree);
    if (pinned) std::fill_n(owned.get(), bytes, std::byte{0});
    if (!pinned) check(cudaMemsetAsync(memory, 0, bytes, stream_.get()));
    return owned;
  }

  std::size_t free_bytes() override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    return free;
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()));
  }

  void launch(const Kernel& kernel, std::size_t threads) override {
    // Few threads go in small blocks, so that they spread over the multiprocessors.
    const unsigned block = threads < 65'536 ? 32 : 256;
    const auto blocks = static_cast<unsigned>((threads + block - 1) / block);
    std::visit([&](const auto& work) { start(work, blocks, block, threads); }, kernel);
    check(cudaGetLastError());
  }

  void multiply(const Gemm& gemm) override {
    cublasLtMatmulDescOpaque_t description{};
    check(cublasLtMatmulDescInit(&description, compute_, CUDA_R_32F));
    for (const auto& [attribute, operand] :
         {std::pair(CUBLASLT_MATMUL_DESC_TRANSA, gemm.a), {CUBLASLT_MATMUL_DESC_TRANSB, gemm.b}}) {
      const cublasOperation_t operation = operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
      check(cublasLtMatmulDescSetAttribute(&description, attribute, &operation, sizeof operation));
    }
    auto a = layout_of(gemm.a);
    auto b = layout_of(gemm.b);
    auto c = layout_of(gemm.c);
    const float one = 1;
    const float kept = gemm.add ? 1 : 0;
    check(cublasLtMatmul(library_.get(), &description, &one, gemm.a.data, &a, gemm.b.data, &b,
                         &kept, gemm.c.data, &c, gemm.c.data, &c, nullptr, workspace_.get(),
                         workspace_bytes, stream_.get()));
  }

  void record(const std::function<void()>& work) override {
    // Other threads train other members meanwhile.
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeThreadLocal));
    std::exception_ptr failure;
    try {
      work();
    } catch (const Error&) {
      failure = std::current_exception();
    }
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream_.get(), &graph);
    const Owned<cudaGraph_t> owned(graph);
    if (failure) std::rethrow_exception(failure);
    check(status);
    cudaGraphExec_t ready = nullptr;
    check(cudaGraphInstantiate(&ready, graph));
    graph_.reset(ready);
  }

  void replay() override { check(cudaGraphLaunch(graph_.get(), stream_.get())); }
  void wait() override { check(cudaStreamSynchronize(stream_.get())); }

 private:
  static constexpr std::size_t workspace_bytes = std::size_t{32} << 20;  // What Hopper wants.

  template <class Work>
  void start(const Work& work, unsigned blocks, unsigned block, std::size_t threads) {
    run_threads<<<blocks, block, 0, stream_.get()>>>(work, threads);
  }

  cublasComputeType_t compute_;
  Owned<cudaStream_t> stream_;
  Owned<cublasLtHandle_t> library_;
  Owned<cudaGraphExec_t> graph_;
  std::shared_ptr<std::byte> workspace_;
};

}  // namespace

std::unique_ptr<Queue> open_gpu_queue(Precision precision) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    throw UsageError(std::string("`device` is cuda, but no GPU can be used: ") +
                     cudaGetErrorString(status));
  }
  return std::make_unique<GpuQueue>(precision);
}

}  // namespace polytome::cuda
