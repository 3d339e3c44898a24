#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "data/labels.hpp"
#include "encode/column_kind.hpp"

namespace polytome {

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

/// Each category has an input, which is 1 where a cell has it.
const ColumnKind& category_kind();

}  // namespace polytome
