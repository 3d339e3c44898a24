#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace polytome {

/// Estimates how many different hashes it has seen, from the lowest few. The count is exact below
/// `kept`, and has a standard error of 1 / √kept, about 1%, above it.
class DistinctCount {
 public:
  void add(std::uint64_t hash) {
    if (lowest_.size() == kept && hash >= lowest_.back()) return;
    const auto place = std::ranges::lower_bound(lowest_, hash);
    if (place != lowest_.end() && *place == hash) return;
    lowest_.insert(place, hash);
    if (lowest_.size() > kept) lowest_.pop_back();
  }

  /// Adding these to another count gives the count of both.
  [[nodiscard]] std::span<const std::uint64_t> lowest() const { return lowest_; }

  [[nodiscard]] double estimate() const {
    return lowest_.size() < kept ? static_cast<double>(lowest_.size())
                                 : (kept - 1) * 0x1p64 / static_cast<double>(lowest_.back());
  }

 private:
  static constexpr std::size_t kept = 8192;

  std::vector<std::uint64_t> lowest_;  // The hashes are in ascending order.
};

}  // namespace polytome
