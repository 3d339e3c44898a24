#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "data/labels.hpp"
#include "encode/column_kind.hpp"

namespace polytome {

/// Finds a cell's category by its exact text, then by its value or Unicode composed form, and last
/// by ignoring letter case and spaces, if that leaves one choice.
class CategoryIndex {
 public:
  explicit CategoryIndex(std::span<const std::string> categories = {});

  [[nodiscard]] std::optional<std::size_t> find(std::string_view cell) const;

 private:
  static constexpr std::size_t several = -1;

  std::unordered_map<std::string_view, std::size_t> exact_;
  std::unordered_map<std::string, std::size_t> loose_;
};

/// Each category has an input, which is 1 where a cell has it.
const ColumnKind& category_kind();

}  // namespace polytome
