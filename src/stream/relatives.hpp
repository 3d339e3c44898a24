#pragma once

#include <unordered_map>
#include <vector>

#include "data/chunk.hpp"

namespace polytome {

/// A thin sample seldom has two rows of one subject, so it cannot show that a column names
/// subjects. This picks some of the sample's values in each such column, for a later pass to fetch
/// their other rows.
class Relatives {
 public:
  /// `wanted_texts` says for each of the first text slots whether its values repeat in all the
  /// rows.
  Relatives(std::size_t number_slots, const std::vector<bool>& wanted_texts);

  void add_sampled(const Chunk& chunk);
  /// Ends the sample, and returns whether any rows are wanted.
  bool choose_values();
  /// Returns whether to fetch this row. Each value gets a few rows at most.
  bool claim(const Chunk& chunk, std::size_t row);

 private:
  struct Column {
    std::size_t slot = 0;                                 // The text slots follow the number slots.
    std::unordered_map<std::uint64_t, std::size_t> rows;  // This counts each value's rows.
    std::size_t repeated = 0;
  };

  [[nodiscard]] std::optional<std::uint64_t> value_of(const Chunk& chunk, std::size_t row,
                                                      std::size_t slot) const;

  std::size_t number_slots_;
  std::vector<Column> columns_;
};

}  // namespace polytome
