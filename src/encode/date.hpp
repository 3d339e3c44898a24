#pragma once

#include <array>

#include "encode/column_kind.hpp"

namespace polytome {

/// A date gives its phase in each of these periods, which are in days.
inline constexpr std::array date_periods{365.2425, 7.0, 1.0};

/// A date gives its standardized time, its phase in the year, the week and the day, and whether it
/// is a weekend. A column that had gaps in training also has an input that marks them.
const ColumnKind& date_kind();

}  // namespace polytome
