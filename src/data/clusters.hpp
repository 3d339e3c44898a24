#pragma once

#include <cstdint>
#include <vector>

#include "base/thread_pool.hpp"
#include "data/examples.hpp"
#include "data/first_release.hpp"

namespace polytome {

/// A cluster is a set of rows that must lie on one side of any split: a group's rows, a picture's
/// augmented copies, or the copies of a row. Rows that are equal by chance are not joined, since
/// new rows will repeat them too.
struct Clusters {
  Clusters() = default;
  Clusters(const Examples& examples, Rows rows, ThreadPool& pool, Rules rules = Rules::current);

  std::vector<std::uint32_t> of_row;  // Every example has an entry, but only `rows` are set.
  std::vector<std::uint32_t> sizes;
  std::size_t copies = 1;      // This is Examples::copies. Augmented copies are never held out.
  std::size_t duplicates = 0;  // This many rows were joined to an earlier identical row.
  bool equal_rows_are_copies = false;
};

}  // namespace polytome
