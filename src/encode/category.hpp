#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/notes.hpp"
#include "data/dataset.hpp"
#include "data/table.hpp"

namespace polytome {

/// One spelling for "2" and "2.0", for "TRUE" and "True", and "" for every kind of missing value.
std::string canonical_category(std::string_view cell);

/// Finds a cell among categories: as it is, by its value or composed form, or at last whatever its
/// letter case and spaces, if that leaves one choice.
class CategoryIndex {
 public:
  explicit CategoryIndex(std::span<const std::string> categories = {});

  [[nodiscard]] std::optional<std::size_t> find(std::string_view cell) const;

 private:
  static constexpr std::size_t several = -1;

  std::unordered_map<std::string_view, std::size_t> exact_;
  std::unordered_map<std::string, std::size_t> loose_;
};

/// Lists the categories of these rows. A row counts as `copies` of itself, if they are given.
void fit_categories(const TextColumn& texts, const std::string& name, Rows rows,
                    std::span<const float> copies, const Notes& notes, ColumnEncoding& encoding);

}  // namespace polytome
