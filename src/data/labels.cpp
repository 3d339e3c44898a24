#include "data/labels.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>

#include "base/text.hpp"
#include "data/numbers.hpp"

namespace polytome {

std::optional<double> label_value(std::string_view spelling) {
  const std::string_view digits = spelling.substr(spelling.starts_with('-') ? 1 : 0);
  if (digits.size() > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9') return {};
  const auto value = parse_number(spelling);
  return value && std::abs(*value) < 0x1p53 ? value : std::nullopt;
}

LabelIndex::LabelIndex(std::vector<std::string> known_classes) : names_(std::move(known_classes)) {
  for (std::size_t i = 0; i < names_.size(); ++i) {
    by_spelling_.insert_or_assign(names_[i], i);
    by_spelling_.emplace(composed(names_[i]), i);
    if (const auto value = label_value(names_[i])) by_value_.emplace(*value, i);
  }
}

std::int32_t LabelIndex::operator()(std::string_view spelling) {
  if (const auto found = by_spelling_.find(spelling); found != by_spelling_.end()) {
    return found->second;
  }
  const auto value = label_value(spelling);
  const auto same_value = value ? by_value_.find(*value) : by_value_.end();
  if (same_value != by_value_.end()) return same_value->second;
  // Spreadsheets write True as TRUE.
  for (std::size_t i = 0; i < std::min<std::size_t>(names_.size(), 3); ++i) {
    if (equal_ignoring_case(spelling, names_[i]) &&
        (equal_ignoring_case(spelling, "true") || equal_ignoring_case(spelling, "false"))) {
      return static_cast<std::int32_t>(i);
    }
  }
  const auto [entry, fresh] = by_spelling_.emplace(composed(spelling), names_.size());
  if (fresh) names_.push_back(entry->first);
  return entry->second;
}

SortedClasses sort_into_classes(std::span<const std::string> spellings) {
  constexpr double last = std::numeric_limits<double>::infinity();
  std::vector<double> values;
  bool numeric = true;
  for (const std::string& spelling : spellings) {
    values.push_back(label_value(spelling).value_or(last));
    numeric = numeric && (values.back() != last || spelling == "NA");
  }
  std::vector<std::size_t> order(spellings.size());
  std::ranges::iota(order, 0);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::tuple<double, std::size_t, std::string_view>(
        numeric ? values[i] : 0, numeric ? spellings[i].size() : 0, spellings[i]);
  });

  SortedClasses classes{.of_spelling = std::vector<std::int32_t>(spellings.size())};
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    const std::size_t i = order[rank];
    if (rank == 0 || !numeric || values[i] != values[order[rank - 1]]) {
      classes.names.push_back(spellings[i]);
    }
    classes.of_spelling[i] = static_cast<std::int32_t>(classes.names.size() - 1);
  }
  return classes;
}

std::optional<std::string> find_lookalikes(std::span<const std::string> names) {
  std::unordered_map<std::string, const std::string*> seen;
  for (const std::string& name : names) {
    const auto [entry, fresh] = seen.emplace(loose_key(name), &name);
    if (!fresh) return quote(*entry->second) + " and " + quote(name);
  }
  return std::nullopt;
}

std::optional<float> parse_indicator(std::string_view cell) {
  if (cell == "0" || cell == "1") return static_cast<float>(cell[0] - '0');
  const NumberCell number = read_number(cell, std::nullopt);
  const bool fits =
      number.kind == NumberCell::Kind::missing || number.value == 0 || number.value == 1;
  return fits ? std::optional(static_cast<float>(number.value)) : std::nullopt;
}

std::string canonical_category(std::string_view cell) {
  if (is_missing(cell)) return "";
  if (equal_ignoring_case(cell, "true") || equal_ignoring_case(cell, "false"))
    return loose_key(cell);
  // Codes such as 1E5 and 10E4 are not one number.
  const bool plain = cell.find_first_not_of("-.0123456789") == std::string_view::npos;
  const auto value = plain ? label_value(cell) : std::nullopt;
  return value ? fmt::to_string(*value) : composed(cell);
}

}  // namespace polytome
