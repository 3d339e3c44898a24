// Every call to CUDA is behind the interfaces in this file.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "backend/cuda/fused_kernel.hpp"
#include "backend/cuda/layer_kernels.hpp"
#include "polytome/options.hpp"

namespace polytome::cuda {

/// Describes c = a · b, or c += a · b, where a is [rows][depth] and b is [depth][columns]. Each
/// matrix is row-major, and begins at the start of an allocation.
struct Product {
  struct Operand {
    void* values;
    int stride;
    bool transposed = false;
  };

  Operand a, b, c;
  int rows, columns, depth;
  Precision precision;  // With bf16, a and b hold BFloat16.
  bool rounds = false;  // If this is set, c holds BFloat16 too.
  bool adds = false;
};

/// An event marks a point in a queue's work. One that was never recorded counts as passed.
class Event {
 public:
  virtual ~Event() = default;
  virtual void wait() = 0;
};

/// A graph holds recorded kernels and matrix products, and replays them with one call.
class Graph {
 public:
  virtual ~Graph() = default;
  virtual void replay() = 0;
};

/// A queue runs GPU work in order. The work is certain to be finished only after a wait.
class Queue {
 public:
  enum class Place { device, pinned };
  struct Limits {
    int multiprocessors;
    std::size_t shared_bytes;  // One thread block may use this much shared memory.
    /// TF32 is faster in a layer where inputs · units / (inputs + units) exceeds this. A smaller
    /// layer is limited by memory traffic.
    std::size_t tf32_intensity = 128;
  };

  virtual ~Queue() = default;

  /// The device's memory is zeroed. The owner must wait for all work on the memory before releasing
  /// it. Throws an Error if there is no room.
  virtual std::shared_ptr<std::byte> allocate(std::size_t bytes, Place place) = 0;
  [[nodiscard]] virtual std::size_t free_bytes() = 0;
  virtual void clear(void* memory, std::size_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// Copies from pinned memory during earlier work, which must not use `to`. Later work waits.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;

  virtual void launch(const Kernel& kernel, std::size_t tasks) = 0;
  /// The launch may have at most one thread block for each multiprocessor.
  virtual void launch(const FusedLaunch& launch) = 0;
  virtual void multiply(const Product& product) = 0;
  /// Records the kernels and products of `work` without running them. They must have run before.
  virtual std::unique_ptr<Graph> record(const std::function<void()>& work) = 0;

  virtual std::unique_ptr<Event> make_event() = 0;
  /// The event, which may be another queue's, now marks the end of the work so far.
  virtual void mark(Event& event) = 0;
  /// Later work waits for the event.
  virtual void follow(Event& event) = 0;
  virtual void wait() = 0;

  Limits limits{};
};

using OpenQueue = std::unique_ptr<Queue> (*)();

/// This exists only in a build with CUDA. It throws a UsageError that says what the machine lacks.
std::unique_ptr<Queue> open_gpu_queue();

/// The opener is null in a build without CUDA. Tests point it at a queue that runs on the host.
OpenQueue& queue_opener();

/// An Array owns device or pinned memory that a queue's work may use.
template <class T>
class Array {
 public:
  Array() = default;
  Array(Queue& queue, std::size_t size, Queue::Place place = Queue::Place::device)
      : memory_(size == 0 ? nullptr : queue.allocate(size * sizeof(T), place)), size_(size) {}

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// `write` and `read` wait for the copy, so the host's values may be unpinned and temporary.
  void write(Queue& queue, std::span<const T> values) const {
    if (!values.empty()) queue.copy(data(), values.data(), values.size_bytes());
    queue.wait();
  }
  void read(Queue& queue, std::span<T> values) const {
    if (!values.empty()) queue.copy(values.data(), data(), values.size_bytes());
    queue.wait();
  }

 private:
  std::shared_ptr<std::byte> memory_;
  std::size_t size_ = 0;
};

}  // namespace polytome::cuda
