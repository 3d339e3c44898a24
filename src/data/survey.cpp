#include "data/survey.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "data/dates.hpp"
#include "data/numbers.hpp"

namespace polytome {
namespace {

constexpr std::size_t point = static_cast<std::size_t>(DecimalMark::point);
constexpr std::size_t comma = static_cast<std::size_t>(DecimalMark::comma);

std::array<bool, 2> proven_marks(const Survey& survey) {
  if (survey.numbers < survey.others) return {};
  // Decimals would be written to one length in every cell, or without trailing zeros.
  const bool groups = survey.round_thousands && survey.integers > 0 && !survey.proves_mark[comma];
  return {survey.proves_mark[point] || groups, survey.proves_mark[comma]};
}

std::optional<DecimalMark> only_mark(std::array<bool, 2> proven) {
  if (proven[point] == proven[comma]) return std::nullopt;
  return proven[point] ? DecimalMark::point : DecimalMark::comma;
}

/// Guesses the decimal mark of a column that proves neither one.
std::optional<DecimalMark> likely_mark(const Survey& survey, std::array<bool, 2> in_file,
                                       char delimiter) {
  if (!in_file[comma]) {
    const bool doubt = delimiter == ';' || (delimiter != ',' && survey.ambiguous_mark[comma]);
    return doubt && !in_file[point] ? std::nullopt : std::optional(DecimalMark::point);
  }
  // Between commas, a cell such as "1,5" may be a list, which says nothing of 1.234 elsewhere.
  if (delimiter != ',') return only_mark(in_file);
  if (survey.ambiguous_mark[comma]) return only_mark(in_file);
  return in_file[point] ? std::optional(DecimalMark::point) : std::nullopt;
}

}  // namespace

void Survey::add(std::string_view cell, std::size_t copies) {
  if (!cell.empty() && std::ranges::all_of(cell, [](char c) { return c >= '0' && c <= '9'; })) {
    numbers += copies;
    integers += copies;
    zero_padded = zero_padded || (cell.size() > 1 && cell[0] == '0');
    return;
  }
  const NumberCell number = read_number(cell, std::nullopt);
  switch (number.kind) {
    case NumberCell::Kind::missing: return;
    case NumberCell::Kind::boolean: booleans += copies; return;
    case NumberCell::Kind::number:
      numbers += copies;
      if (number.proves) proves_mark.at(static_cast<std::size_t>(*number.proves)) = true;
      return;
    case NumberCell::Kind::ambiguous: {
      numbers += copies;
      const bool has_comma = cell.contains(',');
      ambiguous_mark.at(has_comma ? comma : point) = true;
      round_thousands = round_thousands || (has_comma && cell.ends_with('0'));
      return;
    }
    case NumberCell::Kind::other: break;
  }
  others += copies;
  const DateCell date = read_date(cell);
  dates += date.is_date() ? copies : 0;
  if (const auto order = date.proves()) proves_order.at(static_cast<std::size_t>(*order)) += copies;
}

bool Survey::is_numeric() const {
  if (zero_padded && integers == numbers) return false;  // These are codes, such as 007.
  if (booleans > numbers) return others == 0;
  return numbers > others && others <= std::max<std::size_t>(filled() / 10, 1);
}

std::optional<DateOrder> Survey::date_order() const {
  if (proves_order[0] + proves_order[1] == 0) return std::nullopt;
  return proves_order[0] >= proves_order[1] ? DateOrder::dmy : DateOrder::mdy;
}

void settle_notation(std::span<const Survey> surveys, char delimiter, const ReadOptions& options,
                     Header& header) {
  std::array<bool, 2> in_file{};
  Survey all_dates;
  for (const Survey& survey : surveys) {
    for (const std::size_t i : {0, 1}) {
      in_file.at(i) = in_file.at(i) || proven_marks(survey).at(i);
      all_dates.proves_order.at(i) += survey.proves_order.at(i);
    }
  }
  header.hints.resize(surveys.size());
  std::vector<std::string> guessed;
  for (std::size_t j = 0; j < surveys.size(); ++j) {
    const Survey& survey = surveys[j];
    ColumnHint& hint = header.hints[j];
    const auto own = proven_marks(survey);
    hint.decimal = options.decimal            ? options.decimal
                   : own[point] || own[comma] ? only_mark(own)
                                              : likely_mark(survey, in_file, delimiter);
    hint.date_order = options.date_order    ? options.date_order
                      : survey.date_order() ? survey.date_order()
                                            : all_dates.date_order();
    hint.order_is_given = options.date_order.has_value();
    hint.numeric = survey.is_numeric();
    hint.whole = survey.integers == survey.numbers;
    hint.boolean = survey.booleans > survey.numbers;
    if (hint.numeric && hint.decimal && !options.decimal && survey.ambiguous_mark[comma] &&
        !in_file[point] && !in_file[comma]) {
      guessed.push_back(header.columns[j]);
    }
  }
  if (guessed.empty()) return;
  header.warnings.push_back(fmt::format(
      "{}: the commas in {} are taken to set off thousands; if not, give `decimal` comma",
      header.source, quote_some(guessed)));
}

}  // namespace polytome
