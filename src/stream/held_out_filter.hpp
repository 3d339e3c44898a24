#pragma once

#include <unordered_set>

#include "data/row_keys.hpp"

namespace polytome {

/// Recognizes the streamed rows that must not train: those of the sample that are held out, their
/// copies, and the other rows of their subjects. It borrows the sample.
class HeldOutFilter {
 public:
  HeldOutFilter(const Examples& sample, Rows training, Rows held_out, bool equal_rows_are_copies);

  /// Adds the subjects' column, if there is one, to a selection of the sample's features.
  void select(Selection& selection);
  [[nodiscard]] bool excludes(const Chunk& chunk, std::size_t row) const;

 private:
  const Examples& sample_;
  std::size_t subject_slot_ = 0;
  std::unordered_set<std::size_t> places_;
  std::unordered_set<std::uint64_t> keys_;
  std::unordered_set<std::uint64_t> subjects_;
};

}  // namespace polytome
