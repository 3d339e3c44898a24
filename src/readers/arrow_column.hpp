#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "polytome/arrow_abi.hpp"
#include "readers/elements.hpp"

namespace polytome {

/// Reads the cells of arrays of one Arrow type.
class ArrowColumn {
 public:
  enum class Kind { number, boolean, decimal, date, string, dictionary, list, null, unsupported };

  explicit ArrowColumn(const ArrowSchema& schema);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const std::string& format() const { return format_; }
  [[nodiscard]] bool holds_numbers() const { return kind_ <= Kind::decimal; }

  /// For a column that holds numbers; NaN for a null.
  [[nodiscard]] double number(const ArrowArray& array, std::size_t row) const;
  /// Empty for a null. It points into the array, or into `spelled`.
  std::string_view text(const ArrowArray& array, std::size_t row, std::string& spelled) const;
  /// For a list of numbers: its length, which is 0 for a null, and its items from `first` on.
  [[nodiscard]] std::size_t length(const ArrowArray& array, std::size_t row) const;
  void items(const ArrowArray& array, std::size_t row, std::size_t first,
             std::span<double> out) const;

 private:
  void become_list(const ArrowSchema& items);
  [[nodiscard]] std::size_t list_start(const ArrowArray& array, std::size_t at) const;
  [[nodiscard]] std::string_view string_at(const ArrowArray& array, std::size_t at) const;
  [[nodiscard]] const char* element_at(const ArrowArray& array, std::size_t at) const;

  std::string format_;
  Kind kind_ = Kind::unsupported;
  std::optional<ElementType> element_;  // of the values, the offsets or the dictionary's indices
  double per_unit_ = 1;                 // How many stored steps make 1, or a second.
  std::shared_ptr<const ArrowColumn> values_;  // of a dictionary or a list
  std::size_t fixed_length_ = 0;
};

}  // namespace polytome
