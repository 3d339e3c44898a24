// A survey counts what a column's cells show about its type and notation.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "data/chunk.hpp"

namespace polytome {

struct Survey {
  /// Counts `copies` cells with this text.
  void add(std::string_view cell, std::size_t copies = 1);

  [[nodiscard]] std::size_t filled() const { return numbers + booleans + others; }
  /// Returns whether any cells that are not numbers are few enough to be typing errors.
  [[nodiscard]] bool is_numeric() const;
  [[nodiscard]] bool is_dates() const { return dates > 0 && 10 * dates >= 9 * filled(); }
  [[nodiscard]] std::optional<DateOrder> date_order() const;

  std::size_t numbers = 0;
  std::size_t booleans = 0;
  std::size_t others = 0;
  std::size_t dates = 0;  // Dates also count among `others`.
  std::size_t integers = 0;
  bool zero_padded = false;
  std::array<bool, 2> proves_mark{};          // [DecimalMark]
  std::array<bool, 2> ambiguous_mark{};       // The column has cells such as 1.234, or 1,234.
  bool round_thousands = false;               // The column has a cell such as 1,200.
  std::array<std::size_t, 2> proves_order{};  // [DateOrder]
};

/// Settles each column's notation from its own cells, else from the other columns', else from what
/// is usual with the delimiter. Adds a warning to the header where that is a guess.
void settle_notation(std::span<const Survey> surveys, char delimiter, const ReadOptions& options,
                     Header& header);

}  // namespace polytome
