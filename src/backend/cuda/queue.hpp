#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>

#include "backend/cuda/kernels.hpp"
#include "polytome/options.hpp"

namespace polytome::cuda {

/// c = a · b, or c += a · b, where a is [rows][depth] and b is [depth][columns].
struct Product {
  Grid a, b, c;
  std::size_t rows, columns, depth;
  bool add = false;
};

/// A product as BLAS takes it: on column-major matrices, of which c is never transposed.
struct Gemm {
  struct Operand {
    Operand(Grid grid, std::size_t rows, std::size_t columns)
        : data(grid.data),
          transposed(grid.row_step != 1 || (columns > 1 && grid.column_step < rows)),
          height(transposed ? columns : rows),
          width(transposed ? rows : columns),
          stride(std::max(transposed ? grid.row_step : grid.column_step, height)) {}

    float* data;
    bool transposed;
    std::size_t height, width, stride;  // as it is stored
  };

  explicit Gemm(const Product& p)
      : a(p.a, p.rows, p.depth), b(p.b, p.depth, p.columns), c(p.c, p.rows, p.columns), add(p.add) {
    if (!c.transposed) return;
    std::swap(a, b);  // cᵀ = bᵀ · aᵀ
    for (Operand* operand : {&a, &b, &c}) operand->transposed = !operand->transposed;
  }

  Operand a, b, c;
  bool add;
};

/// Work for a GPU, which is done in order and is sure to be over only after `wait`. Every call to
/// CUDA is behind this.
class Queue {
 public:
  enum class Place { device, pinned };

  virtual ~Queue() = default;

  /// Zeroed. Throws an Error if there is no room.
  virtual std::shared_ptr<std::byte> allocate(std::size_t bytes, Place place) = 0;
  [[nodiscard]] virtual std::size_t free_bytes() = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void launch(const Kernel& kernel, std::size_t threads) = 0;
  virtual void multiply(const Gemm& gemm) = 0;
  /// Keeps the launches and products of `work` as a graph, without running them.
  virtual void record(const std::function<void()>& work) = 0;
  virtual void replay() = 0;
  virtual void wait() = 0;
};

using OpenQueue = std::unique_ptr<Queue> (*)(Precision);

/// Only in a build with CUDA. Throws a UsageError if there is no GPU.
std::unique_ptr<Queue> open_gpu_queue(Precision precision);

/// Null in a build without CUDA. The tests point it at a queue that runs on the host.
OpenQueue& queue_opener();

/// Owned memory that a queue's work may use.
template <class T>
class Array {
 public:
  Array() = default;
  Array(Queue& queue, std::size_t size, Queue::Place place = Queue::Place::device)
      : memory_(size == 0 ? nullptr : queue.allocate(size * sizeof(T), place)), size_(size) {}

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// These two wait, so the host's values may be anywhere and need not last.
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
