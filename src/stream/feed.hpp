#pragma once

#include "polytome/group.hpp"
#include "stream/row_cache.hpp"

namespace polytome {

/// Returns each process's `own`, by rank. Without a group, this process is the only one.
inline std::vector<std::size_t> of_every_process(Group* group, std::size_t own) {
  if (group == nullptr) return {own};
  std::vector<double> all(group->size());
  all[group->rank()] = static_cast<double>(own);
  group->sum(all);
  return {all.begin(), all.end()};
}

/// A feed supplies training rows from a cache, and perhaps from other processes too. The rows in
/// memory are then only a sample of them. Without a cache, the rows in memory are all there are.
struct Feed {
  RowCache* cache = nullptr;
  Group* group = nullptr;
  std::size_t rows = 0;  // This counts the rows of all the processes.
  std::size_t first_output = 0;

  /// Returns the number of training rows in all, where `held` are the rows in memory.
  [[nodiscard]] std::size_t count(Rows held) const { return cache != nullptr ? rows : held.size(); }
  [[nodiscard]] std::size_t windows() const { return cache != nullptr ? cache->windows() : 1; }
  [[nodiscard]] std::size_t rows_in(Rows held, std::uint64_t pass, std::size_t index) const {
    return cache != nullptr ? cache->rows_in(pass, index) : held.size();
  }

  /// Returns a window as RowCache::window does or, without a cache, the rows in memory, `held`.
  [[nodiscard]] RowCache::Window window(const RowCache::Window& held,
                                        std::optional<std::uint64_t> pass,
                                        std::size_t index) const {
    if (cache == nullptr) return held;
    RowCache::Window window = cache->window(pass, index);
    window.data = window.data.from_output(first_output);
    window.data.smoothing = held.data.smoothing;
    return window;
  }
};

}  // namespace polytome
