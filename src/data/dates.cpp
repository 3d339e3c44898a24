#include "data/dates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "data/chunk.hpp"
#include "options/spelling.hpp"

namespace polytome {
namespace {

constexpr double day_seconds = 86'400;

/// Takes the parts of a date from the front of a cell.
class Scanner {
 public:
  struct Field {
    int value = 0;
    std::size_t digits = 0;  // This is 0 for a month's name, or if nothing was read.
  };

  explicit Scanner(std::string_view text) : text_(text) {}

  [[nodiscard]] bool done() const { return text_.empty(); }

  /// Consumes any run of these characters, and returns its first, or 0.
  char marks(std::string_view allowed) {
    const std::string_view run = take(text_.find_first_not_of(allowed));
    return run.empty() ? '\0' : run[0];
  }

  bool word(std::string_view wanted) {
    return equal_ignoring_case(text_.substr(0, wanted.size()), wanted) &&
           !take(wanted.size()).empty();
  }

  Field number(std::size_t most_digits) {
    Field field;
    for (const char c : take(std::min(text_.find_first_not_of("0123456789"), most_digits))) {
      field = {field.value * 10 + (c - '0'), field.digits + 1};
    }
    return field;
  }

  Field number_or_month() {
    static constexpr std::array<std::string_view, 12> names{
        "january", "february", "march",     "april",   "may",      "june",
        "july",    "august",   "september", "october", "november", "december"};
    if (const Field field = number(4); field.digits > 0) return field;
    for (int month = 0; month < 12; ++month) {
      const std::string_view name = names.at(month);
      if (word(name) || word(name.substr(0, 4)) || word(name.substr(0, 3))) return {month + 1, 0};
    }
    return {};
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view front = text_.substr(0, count);
    text_.remove_prefix(front.size());
    return front;
  }

  std::string_view text_;
};

/// Returns the seconds since midnight, minus the time zone's offset.
std::optional<double> read_time(Scanner& text) {
  if (text.done()) return 0;
  if (text.marks("T, ") == 0) return std::nullopt;
  auto [hour, hour_digits] = text.number(2);
  if (hour_digits == 0 || !text.word(":")) return std::nullopt;
  const auto [minute, minute_digits] = text.number(2);
  double second = text.word(":") ? text.number(2).value : 0;
  if (text.marks(".,") != 0) {
    const auto [fraction, digits] = text.number(9);
    second += fraction / std::pow(10, digits);
  }
  text.marks(" ");
  if (const bool afternoon = text.word("pm"); afternoon || text.word("am")) {
    hour = hour % 12 + (afternoon ? 12 : 0);
  }
  text.marks(" ");
  int offset = 0;
  if (const char sign = text.marks("+-"); sign != 0) {
    offset = 60 * text.number(2).value;
    text.marks(":");
    offset = (offset + text.number(2).value) * (sign == '+' ? 1 : -1);
  } else if (!text.word("Z")) {
    text.word("UTC");
  }
  if (!text.done() || minute_digits != 2 || hour > 24 || minute > 59) return std::nullopt;
  return (hour * 60 + minute - offset) * 60 + second;
}

}  // namespace

DateCell read_date(std::string_view cell) {
  Scanner text(cell);
  const auto first = text.number_or_month();
  const char mark = text.marks("-/., ");
  const auto second = text.number_or_month();
  const char next_mark = text.marks("-/., ");
  const auto third = text.number(4);
  const bool named_month = first.digits == 0 || second.digits == 0;
  if (mark == 0 || third.digits == 0 ||
      (!named_month && (mark != next_mark || mark == ' ' || mark == ','))) {
    return {};
  }
  const std::optional<double> time = read_time(text);
  const auto date = [&](int year, int month, int day) -> std::optional<double> {
    if (!time || month > 12 || day > 31) return std::nullopt;
    const std::chrono::year_month_day civil = std::chrono::year(year) / month / day;
    if (!civil.ok()) return std::nullopt;
    const auto days = std::chrono::sys_days(civil).time_since_epoch().count();
    return static_cast<double>(days) * day_seconds + *time;
  };
  const auto certain = [](std::optional<double> seconds) { return DateCell{seconds, seconds}; };
  if (first.digits == 4) return certain(date(first.value, second.value, third.value));

  // Versions, such as 1.2.10, have dots too.
  const bool short_year = third.digits == 2 && (mark != '.' || first.digits + second.digits == 4);
  if (third.digits != 4 && !short_year) return {};
  const int year = third.value + (!short_year ? 0 : third.value < 69 ? 2000 : 1900);
  const DateCell both{date(year, second.value, first.value), date(year, first.value, second.value)};
  if (first.digits == 0) return certain(both.month_first);
  return second.digits == 0 || mark == '.' ? certain(both.day_first) : both;
}

std::string iso_date(double seconds) {
  if (!(seconds >= -62'167'219'200 && seconds < 253'402'300'800)) return "";
  using namespace std::chrono;
  const sys_time<milliseconds> instant(milliseconds(std::llround(seconds * 1000)));
  const year_month_day date(floor<days>(instant));
  const hh_mm_ss time(instant - floor<days>(instant));
  std::string text = fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()},
                                 unsigned{date.day()});
  if (time.to_duration().count() != 0) {
    text += fmt::format("T{:02}:{:02}:{:02}", time.hours().count(), time.minutes().count(),
                        time.seconds().count());
  }
  if (time.subseconds().count() != 0) text += fmt::format(".{:03}", time.subseconds().count());
  return text;
}

double date_seconds(std::string_view cell, std::optional<DateOrder> order, const CellPlace& where) {
  const DateCell date = read_date(cell);
  if (!date.is_date()) {
    const double days = parse_number(cell).value_or(0);
    if (!(days > 10'000 && days < 80'000)) return NAN;  // These are the years 1927 to 2119.
    fail(
        "{}: {} looks like a spreadsheet's count of days; format the column as dates and save "
        "again",
        cell_name(where.source, where.place, where.column), quote(cell));
  }
  if (const auto seconds = date.under(order)) return *seconds;
  const std::string name = cell_name(where.source, where.place, where.column);
  if (order) {
    fail("{}: {} does not fit the order {} of the other dates; correct it, or give `date_order`",
         name, quote(cell), spell(*order));
  }
  fail("{}: {} could have its day or its month first; give `date_order` dmy or mdy", name,
       quote(cell));
}

}  // namespace polytome
