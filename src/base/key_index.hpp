#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace polytome {

/// Gives each 32-bit key an index, in order of arrival. Text features need millions of lookups, for
/// which this flat hash table is several times faster than a node-based one.
class KeyIndex {
 public:
  static constexpr std::uint32_t absent = -1;

  explicit KeyIndex(std::span<const std::uint32_t> keys = {}) : keys_(keys.begin(), keys.end()) {
    rebuild();
  }

  [[nodiscard]] std::uint32_t find(std::uint32_t key) const { return slots_[slot_of(key)].index; }

  std::uint32_t add(std::uint32_t key) {
    Slot& slot = slots_[slot_of(key)];
    if (slot.index != absent) return slot.index;
    const auto index = static_cast<std::uint32_t>(keys_.size());
    slot = {key, index};
    keys_.push_back(key);
    if (2 * keys_.size() > slots_.size()) rebuild();
    return index;
  }

  [[nodiscard]] const std::vector<std::uint32_t>& keys() const { return keys_; }

 private:
  struct Slot {
    std::uint32_t key = 0;
    std::uint32_t index = absent;
  };

  [[nodiscard]] std::size_t slot_of(std::uint32_t key) const {
    std::size_t at = (key * 0x9e3779b97f4a7c15) >> shift_;
    while (slots_[at].index != absent && slots_[at].key != key) at = (at + 1) & (slots_.size() - 1);
    return at;
  }

  void rebuild() {
    slots_.assign(std::bit_ceil(2 * keys_.size() + 2), {});
    shift_ = 64 - std::countr_zero(slots_.size());
    for (std::uint32_t i = 0; i < keys_.size(); ++i) slots_[slot_of(keys_[i])] = {keys_[i], i};
  }

  std::vector<std::uint32_t> keys_;
  std::vector<Slot> slots_;
  int shift_ = 0;
};

}  // namespace polytome
