#pragma once

#include <cstdint>
#include <vector>

#include "base/thread_pool.hpp"
#include "data/examples.hpp"

namespace polytome {

/// Sets of rows that must lie on one side of any split: a group's rows, a picture's altered copies,
/// and rows with the same features. Where the columns have so few values that rows must repeat by
/// chance, new rows will repeat them too, so those are not joined.
struct Clusters {
  Clusters() = default;
  Clusters(const Examples& examples, Rows rows, ThreadPool& pool);

  std::vector<std::uint32_t> of_row;  // For every row of the examples, but set only for `rows`.
  std::vector<std::uint32_t> sizes;
  std::size_t copies = 1;      // As in Examples. Altered copies are never held out.
  std::size_t duplicates = 0;  // The rows that were joined to an earlier one like them.
};

}  // namespace polytome
