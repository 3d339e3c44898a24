#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace polytome {

inline constexpr std::size_t cache_line = 64;

/// This memory is zeroed and starts on a cache line. Large blocks are mapped in huge pages, take no
/// memory until they are touched, and grow without being copied.
class Memory {
 public:
  Memory() = default;
  Memory(Memory&& other) noexcept { swap(other); }
  Memory& operator=(Memory&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Memory();

  /// Grows to at least `bytes` and keeps the contents. The new bytes are zero.
  void grow(std::size_t bytes);
  /// Lets the system take back the first `bytes`, which are never read again.
  void forget(std::size_t bytes);
  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return bytes_; }

 private:
  void swap(Memory& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
  }

  void* data_ = nullptr;
  std::size_t bytes_ = 0;
};

/// A Buffer is a growable array that is stored in a Memory block.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) { resize(size); }

  /// Resizing never frees, so a reused buffer rarely allocates. Elements never written are zero.
  void resize(std::size_t size) {
    if (size * sizeof(T) > memory_.size()) {
      memory_.grow(std::max(size * sizeof(T), memory_.size() + memory_.size() / 2));
    }
    size_ = size;
  }

  /// Adds `count` elements and returns the first.
  T* extend(std::size_t count) {
    resize(size_ + count);
    return data() + size_ - count;
  }

  void append(std::span<const T> values) { std::ranges::copy(values, extend(values.size())); }
  /// Lets the system take back the first `count` elements, which are never read again.
  void forget(std::size_t count) { memory_.forget(std::min(count, size_) * sizeof(T)); }

  [[nodiscard]] T* data() { return static_cast<T*>(memory_.data()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(memory_.data()); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::span<T> span() { return {data(), size_}; }
  [[nodiscard]] std::span<const T> span() const { return {data(), size_}; }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

 private:
  Memory memory_;
  std::size_t size_ = 0;
};

}  // namespace polytome
