#pragma once

#include <cmath>
#include <flat_set>
#include <vector>

#include "data/chunk.hpp"
#include "polytome/group.hpp"

namespace polytome {

/// Finds each number slot's lowest and highest value, and its first cell of other text, and each
/// text slot's first cell that is not missing. The result does not depend on the order of the rows.
class Extremes {
 public:
  Extremes(std::size_t numbers, std::size_t texts)
      : lows_(numbers), highs_(numbers), texts_(numbers + texts) {}

  /// Only rows for which `counts` is true are looked at.
  void add(const Chunk& chunk, const std::vector<bool>& counts);
  void merge_over(Group& group);

  /// Returns the places of up to `most` rows that have a value whose type or size the sample does
  /// not show.
  [[nodiscard]] std::flat_set<std::size_t> missed_by(const Extremes& sample,
                                                     std::size_t most) const;

 private:
  struct Record {
    void lower_to(Record other) {
      if (other.value < value || (other.value == value && other.place < place)) *this = other;
    }

    double value = INFINITY;
    std::size_t place = 0;
  };

  std::vector<Record> lows_;
  std::vector<Record> highs_;  // The highest values are stored negated.
  std::vector<Record> texts_;  // Number slots come first. A value becomes 0 once text is seen.
};

}  // namespace polytome
