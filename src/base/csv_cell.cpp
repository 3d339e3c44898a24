#include "base/csv_cell.hpp"

#include <cmath>

#include "base/text.hpp"

namespace polytome {
namespace {

/// Returns whether a spreadsheet would run the text as a formula. A plain number is not one.
bool looks_like_formula(std::string_view text) {
  const std::size_t start = text.find_first_not_of(' ');
  return start != std::string_view::npos && std::string_view("=+-@\t\r\n").contains(text[start]) &&
         !std::isfinite(parse_number(text).value_or(NAN));
}

}  // namespace

void append_csv(std::string_view text, std::string& out) {
  // Some spreadsheets split at semicolons or tabs, which would start a new cell within the text.
  const bool quoted = text.find_first_of(",;\t\"\r\n") != std::string_view::npos;
  if (quoted) out += '"';
  if (looks_like_formula(text)) out += '\'';
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  if (quoted) out += '"';
}

}  // namespace polytome
