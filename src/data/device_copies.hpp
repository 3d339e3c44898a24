#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

namespace polytome {

/// Holds a device's copies of some arrays. Whoever owns the arrays owns this too, and does not
/// change them, so each array is sent once however many back ends read it.
class DeviceCopies {
 public:
  /// Returns the copy of `array`. The first caller makes it with send(), which may return null.
  template <class Send>
  const std::byte* find(std::span<const std::byte> array, const Send& send) {
    const std::scoped_lock lock(mutex_);
    const std::pair key(array.data(), array.size());
    auto found = copies_.find(key);
    if (found == copies_.end()) found = copies_.emplace(key, send()).first;
    return found->second.get();
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<const std::byte*, std::size_t>, std::shared_ptr<std::byte>> copies_;
};

}  // namespace polytome
