#include "data/numbers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace polytome {
namespace {

using Reading = NumberCell::Kind;
using Words = std::initializer_list<std::string_view>;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_any(std::string_view cell, Words words) {
  return std::ranges::any_of(words, [&](auto word) { return equal_ignoring_case(cell, word); });
}

bool take_prefix(std::string_view& text, Words prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return true;
  }
  return false;
}

bool take_suffix(std::string_view& text, Words suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (!text.ends_with(suffix)) continue;
    text.remove_suffix(suffix.size());
    return true;
  }
  return false;
}

struct Signs {
  bool negative = false;
  bool percent = false;
};

/// Strips the sign, currency and percent sign, and leaves the digits with their separators.
Signs take_signs(std::string_view& text) {
  const Words minuses{"-", "−", "–"};
  const Words spaces{" ", "\u00a0", "\u202f", "\u2009"};
  const Words currencies{"US$", "R$", "A$", "C$", "$",  "€",   "£",   "¥",   "￥",  "₹",
                         "₩",   "₽",  "₺",  "zł", "kr", "USD", "EUR", "GBP", "CHF", "JPY"};
  const auto take_brackets = [&] {
    if (!text.starts_with('(') || !text.ends_with(')')) return false;
    text = trimmed(text.substr(1, text.size() - 2));
    return true;
  };
  const auto take_minus = [&] { return take_brackets() || take_prefix(text, minuses); };
  Signs signs{.negative = take_minus()};
  if (!signs.negative) take_prefix(text, {"+"});
  signs.percent = take_suffix(text, {"%"});
  if (take_prefix(text, currencies) || take_suffix(text, currencies) || signs.percent) {
    while (take_prefix(text, spaces) || take_suffix(text, spaces)) continue;
  }
  signs.negative = signs.negative || take_minus() || take_suffix(text, {"-"});
  return signs;
}

/// Rewrites the digits without their grouping and with a decimal point, if they are well formed
/// under the mark `decimal`. Groups have three digits or, as in India, two and then three.
bool plain_digits(std::string_view text, char decimal, std::string& out) {
  const std::string_view other = decimal == '.' ? "," : ".";
  out.clear();
  std::size_t groups = 0;
  for (bool more = true; more; ++groups) {
    const auto digits =
        static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
    out += text.substr(0, digits);
    text.remove_prefix(digits);
    more = take_prefix(text, {other, " ", "'", "’", "\u00a0", "\u202f", "\u2009"});
    const bool fits = groups == 0 ? !more || (digits >= 1 && digits <= 3 && out[0] != '0')
                                  : digits == 3 || (more && digits == 2 && decimal == '.');
    if (!fits) return false;
  }
  if (text.starts_with(decimal)) {
    (out += '.') += text.substr(1);
    return true;
  }
  out += text;
  return text.empty() || (groups == 1 && (text[0] == 'e' || text[0] == 'E'));
}

std::optional<double> value_under(std::string_view digits, char decimal, Signs signs) {
  std::string plain;
  if (!plain_digits(digits, decimal, plain)) return std::nullopt;
  // Moving the point in the text gives 12.3% the same bits as 0.123.
  const bool shifts = signs.percent && plain.find_first_of("eE") == std::string::npos;
  const auto value = parse_number(shifts ? plain + "e-2" : plain);
  if (!value) return std::nullopt;
  return (signs.negative ? -*value : *value) / (signs.percent && !shifts ? 100 : 1);
}

}  // namespace

bool is_missing(std::string_view cell) {
  return cell.size() <= 8 && std::ranges::any_of(missing_spellings, [&](auto word) {
           return equal_ignoring_case(cell, word);
         });
}

std::optional<bool> parse_boolean(std::string_view cell) {
  if (is_any(cell, {"true", "yes"})) return true;
  if (is_any(cell, {"false", "no"})) return false;
  return std::nullopt;
}

NumberCell read_number(std::string_view cell, std::optional<DecimalMark> decimal) {
  constexpr std::size_t longest = 400;  // The largest double fits when written in full.
  if (is_missing(cell)) return {Reading::missing, NAN};
  if (cell.size() > longest) return {Reading::other, NAN};
  if (const auto truth = parse_boolean(cell)) return {Reading::boolean, *truth ? 1.0 : 0.0};
  if (cell.find_first_of(".,") == std::string_view::npos) {
    if (const auto value = parse_number(cell)) return {Reading::number, *value};
  }
  // East Asian input methods type full-width digits and signs, which start with these two bytes.
  std::string narrow;
  if (cell.contains("\xef\xbc")) cell = narrow = in_plain_forms(cell);
  const Signs signs = take_signs(cell);
  const auto by_point = value_under(cell, '.', signs);
  const auto by_comma = value_under(cell, ',', signs);
  if (!by_point && !by_comma) return {Reading::other, NAN};
  if (!by_comma) return {Reading::number, *by_point, DecimalMark::point};
  if (!by_point) return {Reading::number, *by_comma, DecimalMark::comma};
  if (*by_point != *by_comma && !decimal) return {Reading::ambiguous, NAN};
  return {Reading::number, decimal == DecimalMark::comma ? *by_comma : *by_point};
}

bool is_unusable(NumberCell number) {
  return number.kind == Reading::ambiguous || std::abs(number.value) > limits::magnitude;
}

void refuse_number(std::string_view where, std::string_view cell, NumberCell number) {
  if (number.kind == Reading::ambiguous) {
    fail("{}: the mark in {} could set off decimals or thousands; give `decimal` point or comma",
         where, quote(cell));
  }
  fail("{}: {} is too large; features must be finite and within ±{:g}, or blank", where,
       quote(cell), limits::magnitude);
}

}  // namespace polytome
