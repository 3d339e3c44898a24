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

/// Makes a group of the rows that have each value of a feature.
void group_by_column(std::size_t feature, Examples& examples);

/// Returns the group that group_by_column gives to a row with this cell, at this place in its file.
std::uint64_t subject_key(const SubjectSource& source, std::string_view cell, std::size_t place);

}  // namespace polytome
