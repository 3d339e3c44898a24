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

  /// Returns the cell's number, or NaN for a null. The column must hold numbers.
  [[nodiscard]] double number(const ArrowArray& array, std::size_t row) const;
  /// Returns the cell's text, which is empty for a null. It may point into the array or `spelled`.
  std::string_view text(const ArrowArray& array, std::size_t row, std::string& spelled) const;
  /// These read a list cell's length, which is 0 for a null, and its items from `first` on.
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
  std::optional<ElementType> element_;  // Values, offsets or dictionary indices have this type.
  double per_unit_ = 1;                 // Dividing by this gives the value, or seconds.
  std::shared_ptr<const ArrowColumn> values_;  // It reads dictionary values or list items.
  std::size_t fixed_length_ = 0;
};

}  // namespace polytome
