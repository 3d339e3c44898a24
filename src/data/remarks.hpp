#pragma once

#include <map>
#include <span>
#include <string>

#include "base/notes.hpp"
#include "polytome/options.hpp"

namespace polytome {

/// Counts the cells that could not be used as they were, and keeps the first of each sort.
class Remarks {
 public:
  enum class Kind {
    not_a_number,
    not_a_date,
    unknown_category,
    missing,
    unknown_index,
    far_off,
    empty_row
  };

  void add(Kind kind, std::size_t feature, std::size_t place, std::string_view text = "");
  /// Takes over the remarks on later rows.
  void take(Remarks& later);

  void forget(Kind kind);

  [[nodiscard]] std::size_t count(Kind kind, std::size_t feature) const;
  /// Calls visit(kind, feature, count).
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [key, entry] : entries_) visit(key.first, key.second, entry.count);
  }
  /// Returns the location of the first such cell, and its quoted text. There must be such a cell.
  [[nodiscard]] std::string first(Kind kind, std::size_t feature, std::string_view source,
                                  std::string_view column) const;

  /// Warns about the counted cells. `names` holds the feature names, and may be empty.
  void report(std::string_view source, std::span<const std::string> names,
              const Notes& notes) const;

 private:
  struct Entry {
    std::size_t count = 0;
    std::size_t place = 0;
    std::string text;
  };

  std::map<std::pair<Kind, std::size_t>, Entry> entries_;
};

/// Describes where cells come from.
struct CellSource {
  std::string_view name = "the data";
  /// The source may show each feature's date order; otherwise the model's order holds.
  std::span<const std::optional<DateOrder>> date_orders;
  Remarks* remarks = nullptr;
};

}  // namespace polytome
