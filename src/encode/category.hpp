#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "encode/vocabulary.hpp"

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

/// `name` is the column's, for warnings.
std::unique_ptr<Vocabulary> make_category_vocabulary(std::string name);

}  // namespace polytome
