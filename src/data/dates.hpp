// These functions read dates as people write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "polytome/options.hpp"

namespace polytome {

/// Holds a cell's two readings in seconds since 1970: UTC if it gives a zone, otherwise as written.
struct DateCell {
  std::optional<double> day_first;  // The two are equal if the order is not in doubt.
  std::optional<double> month_first;

  [[nodiscard]] bool is_date() const { return day_first || month_first; }
  [[nodiscard]] std::optional<DateOrder> proves() const {
    if (day_first.has_value() == month_first.has_value()) return std::nullopt;
    return day_first ? DateOrder::dmy : DateOrder::mdy;
  }
  /// Returns nothing if the cell needs an order and has none, or contradicts the one given.
  [[nodiscard]] std::optional<double> under(std::optional<DateOrder> order) const {
    if (order) return order == DateOrder::dmy ? day_first : month_first;
    if (!proves() && day_first != month_first) return std::nullopt;
    return day_first ? day_first : month_first;
  }
};

/// Reads 2024-01-31, 31/01/2024, 1/31/24, 31.01.2024, 31 Jan 2024 or January 31, 2024, each with an
/// optional time and zone.
DateCell read_date(std::string_view cell);

/// Returns text such as "2024-01-31T09:30:00.250", or "" outside the years 0 to 9999.
std::string iso_date(double seconds);

struct CellPlace {
  std::string_view source;
  std::size_t place;
  std::string_view column;
};

/// Returns NaN if the cell is not a date. Throws a DataError if its order is in doubt.
double date_seconds(std::string_view cell, std::optional<DateOrder> order, const CellPlace& where);

}  // namespace polytome
