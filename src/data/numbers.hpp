// These functions read numbers as people write them.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "polytome/options.hpp"

namespace polytome {

/// These spellings match in any letter case.
inline constexpr auto missing_spellings =
    std::to_array<std::string_view>({"", "NA", "NaN", "null", "?", "N/A", "None", "<NA>", "NaT",
                                     "\\N", "-nan", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!"});

/// Returns whether the cell is blank, NA, NaN, null, ? or the like.
bool is_missing(std::string_view cell);

/// Reads true, false, yes or no, in any letter case.
std::optional<bool> parse_boolean(std::string_view cell);

struct NumberCell {
  enum class Kind {
    number,
    boolean,
    missing,
    ambiguous,  // A cell such as 1,234 is ambiguous if the decimal mark is not known.
    other
  };

  Kind kind = Kind::other;
  double value = 0;                   // This is NaN unless the cell is a number or a boolean.
  std::optional<DecimalMark> proves;  // The cell makes sense only under this decimal mark.
};

/// Reads either decimal mark, grouped thousands, percent and currency signs, and an accountant's
/// minus. `decimal` matters only where the cell could mean either of two numbers.
NumberCell read_number(std::string_view cell, std::optional<DecimalMark> decimal);

/// Throws the DataError for an ambiguous cell or one that is too large. `where` names it.
[[noreturn]] void refuse_number(std::string_view where, std::string_view cell, NumberCell number);

/// Returns whether a cell must be refused, because it is ambiguous or too large.
bool is_unusable(NumberCell number);

}  // namespace polytome
