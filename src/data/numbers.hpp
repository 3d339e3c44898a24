// Numbers as people write them.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "polytome/options.hpp"

namespace polytome {

/// In any letter case.
inline constexpr auto missing_spellings =
    std::to_array<std::string_view>({"", "NA", "NaN", "null", "?", "N/A", "None", "<NA>", "NaT",
                                     "\\N", "-nan", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!"});

/// A blank, NA, NaN, null, ? or the like.
bool is_missing(std::string_view cell);

/// true, false, yes or no, in any case.
std::optional<bool> parse_boolean(std::string_view cell);

struct NumberCell {
  enum class Kind {
    number,
    boolean,
    missing,
    ambiguous,  // such as 1,234, where the decimal mark is not known
    other
  };

  Kind kind = Kind::other;
  double value = 0;                   // NaN unless it is a number or a boolean.
  std::optional<DecimalMark> proves;  // The only decimal mark under which the cell makes sense.
};

/// Reads either decimal mark, grouped thousands, percent and currency signs, and an accountant's
/// minus. `decimal` matters only where the cell could mean either of two numbers.
NumberCell read_number(std::string_view cell, std::optional<DecimalMark> decimal);

/// Throws the DataError for an ambiguous cell or one that is too large. `where` names it.
[[noreturn]] void refuse_number(std::string_view where, std::string_view cell, NumberCell number);

/// Whether a cell must be refused.
bool is_unusable(NumberCell number);

}  // namespace polytome
