#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace polytome {

/// Each stream draws an independent sequence from the same seed.
enum class Stream : std::uint64_t {
  weights = 1,
  split,
  shuffle,
  dropout,
  member,
  knots,
  permutation,
  patches,
  alterations,
  blobs,
  cache,
  windows
};

/// This is the SplitMix64 generator. The standard library's distributions and shuffle differ
/// between implementations, so with them one seed could give different models.
class Random {
 public:
  constexpr Random(std::uint64_t seed, Stream stream, std::uint64_t index = 0)
      : state_(mix(mix(mix(seed) + static_cast<std::uint64_t>(stream)) + index)) {}

  constexpr std::uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15); }

  /// Returns a uniform draw from [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  template <class T>
  void shuffle(std::span<T> values) {
    for (std::size_t left = values.size(); left > 1; --left) {
      const auto pick = static_cast<std::size_t>((static_cast<__uint128_t>(next()) * left) >> 64);
      std::swap(values[left - 1], values[pick]);
    }
  }

 private:
  static constexpr std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t state_;
};

}  // namespace polytome
