// This file implements Queue on a CUDA stream.
#include <optional>

#include "backend/cuda/gpu/runtime.cuh"

namespace polytome::cuda {
namespace {

template <class Work>
__global__ void run_tasks(const __grid_constant__ Work work, std::size_t tasks) {
  const std::size_t thread = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if constexpr (runs_by_warp<Work>) {
    if (thread / Warp::lanes < tasks) work(thread / Warp::lanes, Warp());
  } else {
    if (thread < tasks) work(thread);
  }
}

__global__ void __launch_bounds__(512, 1) run_fused(const __grid_constant__ FusedLaunch launch) {
  extern __shared__ __align__(16) std::byte shared_memory[];
  const int block = blockIdx.x;
  int j = 0;
  while (block >= launch.first_blocks[j + 1]) ++j;
  FusedJob& job = *launch.jobs[j];
  const int first = launch.first_blocks[j];
  BlockGroup group{block - first, launch.first_blocks[j + 1] - first, &job.arrivals};
  FusedSteps({launch.threads}, shared_memory).run(job, group);
}

struct GpuEvent final : Event {
  GpuEvent() {
    cudaEvent_t made = nullptr;
    check(cudaEventCreateWithFlags(&made, cudaEventDisableTiming));
    event.reset(made);
  }
  void wait() override { check(cudaEventSynchronize(event.get())); }

  Owned<cudaEvent_t> event;
};

struct GpuGraph final : Graph {
  GpuGraph(cudaGraph_t recorded, cudaStream_t stream) : stream(stream) {
    cudaGraphExec_t made = nullptr;
    check(cudaGraphInstantiate(&made, recorded));
    graph.reset(made);
  }
  void replay() override { check(cudaGraphLaunch(graph.get(), stream)); }

  cudaStream_t stream;
  Owned<cudaGraphExec_t> graph;
};

class GpuQueue final : public Queue {
 public:
  explicit GpuQueue(Limits of_device) { limits = of_device; }
  ~GpuQueue() override { cudaStreamSynchronize(stream()); }

  std::shared_ptr<std::byte> allocate(std::size_t bytes, Place place) override {
    const OnOurGpu on_gpu;
    return place == Place::pinned ? allocate_pinned(bytes)
                                  : allocate_on_device(bytes, uploads_.get());
  }

  std::size_t free_bytes() override {
    const OnOurGpu on_gpu;
    return free_device_bytes();
  }

  void clear(void* memory, std::size_t bytes) override {
    check(cudaMemsetAsync(memory, 0, bytes, stream()));
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()));
  }

  void upload(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, uploads_.get()));
    check(cudaEventRecord(uploaded_.event.get(), uploads_.get()));
    follow(uploaded_);
  }

  void launch(const Kernel& kernel, std::size_t tasks) override {
    const OnOurGpu on_gpu;
    std::visit([&](const auto& work) { start(work, tasks); }, kernel);
  }

  /// A cooperative launch makes every block resident at once, so that they can wait for each other.
  void launch(const FusedLaunch& launch) override {
    const OnOurGpu on_gpu;
    void* arguments[] = {const_cast<FusedLaunch*>(&launch)};
    check(cudaLaunchCooperativeKernel(run_fused, launch.first_blocks[launch.job_count],
                                      launch.threads, arguments, launch.shared_bytes, stream()));
  }

  void multiply(const Product& product) override {
    const OnOurGpu on_gpu;
    if (!products_) products_.emplace(stream());
    products_->multiply(product);
  }

  std::unique_ptr<Graph> record(const std::function<void()>& work) override {
    const OnOurGpu on_gpu;
    // In this mode, other threads may go on with any call that does not wait for the whole device.
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal));
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream(), &graph);
    const Owned<cudaGraph_t> owned(graph);
    if (failure) std::rethrow_exception(failure);
    check(status);
    return std::make_unique<GpuGraph>(graph, stream());
  }

  std::unique_ptr<Event> make_event() override {
    const OnOurGpu on_gpu;
    return std::make_unique<GpuEvent>();
  }
  void mark(Event& event) override { check(cudaEventRecord(of(event), stream())); }
  void follow(Event& event) override { check(cudaStreamWaitEvent(stream(), of(event))); }
  void wait() override { check(cudaStreamSynchronize(stream())); }

 private:
  static cudaEvent_t of(Event& event) { return static_cast<GpuEvent&>(event).event.get(); }
  cudaStream_t stream() const { return stream_.get(); }

  template <class Work>
  void start(Work work, std::size_t tasks) {
    const std::size_t threads = runs_by_warp<Work> ? 32 * tasks : tasks;
    // A small launch uses small blocks, so that it still spreads over the multiprocessors.
    const unsigned block = threads < 65'536 ? 64 : 256;
    void* arguments[] = {&work, &tasks};
    check(cudaLaunchKernel(run_tasks<Work>, (threads + block - 1) / block, block, arguments, 0,
                           stream()));
  }

  Owned<cudaStream_t> stream_ = new_stream();
  Owned<cudaStream_t> uploads_ = new_stream();
  GpuEvent uploaded_;
  std::optional<Products> products_;
};

/// Checks that the machine has all that is needed, and returns its GPU's limits.
Queue::Limits open_gpu() {
  const std::string refusal = "`device` is cuda, but no GPU can be used: ";
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) throw UsageError(refusal + "NVIDIA's driver is not installed");
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess)
    throw UsageError(refusal + cudaGetErrorString(status));
  const OnOurGpu on_gpu;
  const auto attribute = [](cudaDeviceAttr which) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, 0));
    return value;
  };
  if (attribute(cudaDevAttrComputeCapabilityMajor) < 8)
    throw UsageError(refusal + "this one is older than compute capability 8.0");
  require_blas();
  const int shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  check(cudaFuncSetAttribute(run_fused, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  return {attribute(cudaDevAttrMultiProcessorCount), static_cast<std::size_t>(shared_bytes)};
}

}  // namespace

std::unique_ptr<Queue> open_gpu_queue() {
  static const Queue::Limits limits = open_gpu();
  const OnOurGpu on_gpu;
  return std::make_unique<GpuQueue>(limits);
}

}  // namespace polytome::cuda
