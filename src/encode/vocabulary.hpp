#pragma once

#include <algorithm>
#include <memory>
#include <ranges>
#include <span>
#include <string_view>
#include <vector>

#include "base/notes.hpp"
#include "base/thread_pool.hpp"
#include "data/first_release.hpp"
#include "polytome/encoder.hpp"
#include "polytome/group.hpp"

namespace polytome {

/// Holds some rows' cells of one column. Each counts as `copies` rows, which is at least 1.
struct CountedCells {
  void add(std::string_view text, float weight) {
    texts.push_back(text);
    copies.push_back(std::max(weight, 1.0F));
  }

  std::vector<std::string_view> texts;
  std::vector<float> copies;
};

/// How often a category or an n-gram occurs.
struct TermCount {
  TermCount& operator+=(const TermCount& other) {
    rows += other.rows;
    copies += other.copies;
    return *this;
  }

  /// A term of one row teaches little, and the model file would reveal it, whatever the row weighs.
  [[nodiscard]] bool recurs(Rules rules = Rules::current) const {
    return (rules == Rules::current ? rows : copies) >= 2;
  }

  double rows = 0;
  double copies = 0;  // Here a row counts as its CountedCells::copies.
};

/// Counts the terms of one column, its categories or its n-grams, and then chooses among them.
class Vocabulary {
 public:
  virtual ~Vocabulary() = default;

  virtual void count(const CountedCells& cells, ThreadPool& pool) = 0;
  /// If there are more than `most` terms, forgets at least the rarer half.
  virtual void limit_to(std::size_t most) = 0;
  /// Replaces the counts by their sums over the processes.
  virtual void sum_over(Group& group) = 0;
  virtual void finish(const Notes& notes, ColumnEncoding& encoding) const = 0;
};

/// There is one for each column of categories or text, and null for every other feature.
using Vocabularies = std::vector<std::unique_ptr<Vocabulary>>;

/// Returns the copies that at least half of the terms do not exceed.
template <class Range>
double median_count(Range&& counts) {
  auto values = std::ranges::to<std::vector<double>>(std::forward<Range>(counts) |
                                                     std::views::transform(&TermCount::copies));
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace polytome
