// These pools release memory without cudaFree or cudaFreeHost. Both wait for the whole device,
// which stalls an ensemble's other members and is forbidden while any stream records a graph.
#include <algorithm>
#include <atomic>
#include <bit>
#include <limits>
#include <map>
#include <mutex>

#include "backend/cuda/gpu/runtime.cuh"

namespace polytome::cuda {
namespace {

void check_room(cudaError_t status, const char* lack, std::size_t bytes) {
  if (status != cudaErrorMemoryAllocation) return check(status);
  cudaGetLastError();
  throw Error(std::string(lack) + " memory for " + std::to_string(bytes / 1'000'000 + 1) +
              " MB more; use a smaller network or `batch_size`");
}

/// Keeps released memory for reuse, and returns it to the system once none is in use.
class DevicePool {
 public:
  DevicePool() {
    cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned,
                                .location = {cudaMemLocationTypeDevice, 0}};
    check(cudaMemPoolCreate(&pool_, &properties));
    auto everything = std::numeric_limits<std::uint64_t>::max();
    check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &everything));
  }

  std::shared_ptr<std::byte> allocate(std::size_t bytes, cudaStream_t stream) {
    void* memory = nullptr;
    check_room(cudaMallocFromPoolAsync(&memory, bytes, pool_, stream), "the GPU has no", bytes);
    ++in_use_;
    return {static_cast<std::byte*>(memory), [this](void* released) { release(released); }};
  }

  std::size_t idle_bytes() const {
    std::uint64_t reserved = 0;
    std::uint64_t used = 0;
    check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrReservedMemCurrent, &reserved));
    check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrUsedMemCurrent, &used));
    return reserved - std::min(used, reserved);
  }

 private:
  void release(void* memory) {
    cudaFreeAsync(memory, releases_.get());
    if (--in_use_ > 0) return;
    cudaStreamSynchronize(releases_.get());
    cudaMemPoolTrimTo(pool_, 0);
  }

  Owned<cudaStream_t> releases_ = new_stream();
  cudaMemPool_t pool_ = nullptr;
  std::atomic<std::size_t> in_use_ = 0;
};

/// Keeps released memory for reuse, in sizes that are powers of two.
class PinnedPool {
 public:
  std::shared_ptr<std::byte> allocate(std::size_t bytes) {
    const std::size_t size = std::bit_ceil(bytes);
    void* memory = take_idle(size);
    if (memory == nullptr)
      check_room(cudaMallocHost(&memory, size), "the host has no pinned", size);
    return {static_cast<std::byte*>(memory), [this, size](void* released) {
              const std::scoped_lock lock(mutex_);
              idle_.emplace(size, released);
            }};
  }

 private:
  void* take_idle(std::size_t size) {
    const std::scoped_lock lock(mutex_);
    const auto node = idle_.extract(size);
    return node ? node.mapped() : nullptr;
  }

  std::mutex mutex_;
  std::multimap<std::size_t, void*> idle_;
};

/// A pool is never destroyed, because a model may outlive the program's static objects.
template <class Pool>
Pool& pool() {
  static Pool& only = *new Pool;
  return only;
}

}  // namespace

std::shared_ptr<std::byte> allocate_on_device(std::size_t bytes, cudaStream_t stream) {
  std::shared_ptr<std::byte> memory = pool<DevicePool>().allocate(bytes, stream);
  check(cudaMemsetAsync(memory.get(), 0, bytes, stream));
  check(cudaStreamSynchronize(stream));  // Now any stream may use it.
  return memory;
}

std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) {
  return pool<PinnedPool>().allocate(bytes);
}

std::size_t free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  return free + pool<DevicePool>().idle_bytes();
}

}  // namespace polytome::cuda
