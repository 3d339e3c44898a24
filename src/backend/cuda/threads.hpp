// These classes spread a kernel's work over a GPU's threads. Each also has a host form, a plain
// loop, so that the tests can run the kernels without a GPU.
#pragma once

#include <bit>
#include <cstdint>

#ifdef __CUDACC__
#include <cuda/atomic>
#define POLYTOME_FORMULA __host__ __device__ __forceinline__
#define POLYTOME_PRAGMA(text) _Pragma(#text)
#else
#define POLYTOME_FORMULA inline
#endif

#ifdef __CUDA_ARCH__
#define POLYTOME_UNROLL(times) POLYTOME_PRAGMA(unroll times)
#else
#define POLYTOME_UNROLL(times)
#endif

namespace polytome::cuda {

#ifdef __CUDA_ARCH__

/// A warp's threads run in lockstep. All of them must call `sum` and `largest` together.
struct Warp {
  static constexpr int lanes = 32;

  static POLYTOME_FORMULA int lane() { return threadIdx.x % lanes; }

  template <class T>
  static POLYTOME_FORMULA T sum(T value) {
    for (int gap = lanes / 2; gap > 0; gap /= 2) value += __shfl_xor_sync(~0U, value, gap);
    return value;
  }

  static POLYTOME_FORMULA float largest(float value) {
    // With a negative number's magnitude inverted, floats have the order of integers.
    const auto ordered = [](int bits) { return bits < 0 ? bits ^ 0x7fffffff : bits; };
    return __int_as_float(ordered(__reduce_max_sync(~0U, ordered(__float_as_int(value)))));
  }
};

/// A block's threads use the same shared memory. Each loop ends once all of them have finished it.
struct ThreadBlock {
  int threads;

  template <class Body>
  POLYTOME_FORMULA void for_each(int count, const Body& body) const {
    for (int i = threadIdx.x; i < count; i += threads) body(i);
    __syncthreads();
  }

  /// A whole warp calls each body(i).
  template <class Body>
  POLYTOME_FORMULA void for_each_by_warp(int count, const Body& body) const {
    for (int i = threadIdx.x / Warp::lanes; i < count; i += threads / Warp::lanes) body(i);
    __syncthreads();
  }
};

/// A group of thread blocks trains one network. The blocks must all be resident at once.
struct BlockGroup {
  int rank, blocks;
  unsigned* arrivals;  // This barrier counter starts at 0, and only grows.
  unsigned expected = 0;

  /// A whole block calls each body(i). The loop ends once every block has finished it, and what
  /// they wrote is then visible to all.
  template <class Body>
  POLYTOME_FORMULA void for_each(int count, const Body& body) {
    for (int i = rank; i < count; i += blocks) body(i);
    expected += blocks;
    __syncthreads();
    if (threadIdx.x == 0) {
      const ::cuda::atomic_ref<unsigned, ::cuda::thread_scope_device> arrived(*arrivals);
      arrived.fetch_add(1, ::cuda::memory_order_release);
      while (arrived.load(::cuda::memory_order_acquire) < expected) {
      }
    }
    __syncthreads();
  }
};

/// Each sum has one writer at a time, so its terms keep their order. The atomic form is used only
/// because the thread need not wait for it.
POLYTOME_FORMULA void add_to(double& sum, double term) { atomicAdd(&sum, term); }
POLYTOME_FORMULA void raise_to(std::uint32_t& mark, std::uint32_t value) {
  atomicMax(&mark, value);
}
POLYTOME_FORMULA int bit_width(int value) { return 32 - __clz(value); }

#else

struct Warp {
  static constexpr int lanes = 1;

  static int lane() { return 0; }
  template <class T>
  static T sum(T value) {
    return value;
  }
  static float largest(float value) { return value; }
};

/// On the host the loops run backwards, to expose a body that relies on an earlier iteration.
struct ThreadBlock {
  int threads;

  template <class Body>
  void for_each(int count, const Body& body) const {
    while (count-- > 0) body(count);
  }
  template <class Body>
  void for_each_by_warp(int count, const Body& body) const {
    for_each(count, body);
  }
};

struct BlockGroup {
  int rank, blocks;
  unsigned* arrivals;

  template <class Body>
  void for_each(int count, const Body& body) {
    while (count-- > 0) body(count);
  }
};

inline void add_to(double& sum, double term) { sum += term; }
inline void raise_to(std::uint32_t& mark, std::uint32_t value) {
  mark = mark < value ? value : mark;
}
inline int bit_width(int value) { return std::bit_width(static_cast<unsigned>(value)); }

#endif

}  // namespace polytome::cuda
