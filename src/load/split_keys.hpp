#pragma once

#include "data/examples.hpp"
#include "load/columns.hpp"

namespace polytome {

/// Collects a file's group and time columns.
class SplitKeys {
 public:
  /// Adds both columns to the selection's text slots.
  SplitKeys(const Header& header, const Columns& columns, Selection& selection);

  void add(const Chunk& chunk, Examples& examples) const;

 private:
  const Header& header_;
  const Columns& columns_;
  std::size_t first_slot_;
};

}  // namespace polytome
