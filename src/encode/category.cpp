#include "encode/category.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "data/labels.hpp"
#include "data/numbers.hpp"

namespace polytome {
namespace {

/// With more categories than this, those of one row share the encoding of unknown ones.
constexpr std::size_t few_categories = 64;

}  // namespace

std::string canonical_category(std::string_view cell) {
  if (is_missing(cell)) return "";
  if (equal_ignoring_case(cell, "true") || equal_ignoring_case(cell, "false"))
    return loose_key(cell);
  // Codes such as 1E5 and 10E4 are not one number.
  const bool plain = cell.find_first_not_of("-.0123456789") == std::string_view::npos;
  const auto value = plain ? label_value(cell) : std::nullopt;
  return value ? fmt::to_string(*value) : composed(cell);
}

CategoryIndex::CategoryIndex(std::span<const std::string> categories) {
  for (std::size_t i = 0; i < categories.size(); ++i) {
    exact_.emplace(categories[i], i);
    const auto [entry, fresh] = loose_.emplace(loose_key(categories[i]), i);
    if (!fresh) entry->second = several;
  }
}

std::optional<std::size_t> CategoryIndex::find(std::string_view cell) const {
  auto found = exact_.find(cell);
  if (found == exact_.end()) found = exact_.find(canonical_category(cell));
  if (found != exact_.end()) return found->second;
  const auto like = loose_.find(loose_key(cell));
  if (like == loose_.end() || like->second == several) return std::nullopt;
  return like->second;
}

void fit_categories(const TextColumn& texts, const std::string& name, Rows rows,
                    std::span<const float> copies, const Notes& notes, ColumnEncoding& encoding) {
  std::unordered_map<std::string_view, double> by_spelling;
  double total = 0;
  for (const std::size_t row : rows) {
    const double count = copies.empty() ? 1 : std::max(copies[row], 1.0F);
    by_spelling[texts[row]] += count;
    total += count;
  }
  std::map<std::string, double> counts;
  for (const auto& [spelling, count] : by_spelling) counts[canonical_category(spelling)] += count;
  const bool few = counts.size() <= few_categories;
  for (const auto& [category, count] : counts) {
    if (!few && count < 2) continue;
    encoding.categories.push_back(category);
    if (few) encoding.weights.push_back(static_cast<float>(count / total));
  }
  // Letter case may matter, as in the genotypes Aa and aa, so such pairs stay apart.
  if (const auto pair = find_lookalikes(encoding.categories)) {
    notes.warn("Column {} has both {}, which stay different categories", quote(name), *pair);
  }
}

}  // namespace polytome
