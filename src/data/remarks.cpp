#include "data/remarks.hpp"

#include "base/text.hpp"
#include "data/chunk.hpp"

namespace polytome {

void Remarks::add(Kind kind, std::size_t feature, std::size_t place, std::string_view text) {
  Entry& entry = entries_[{kind, feature}];
  if (entry.count++ == 0) entry = {1, place, quote(text)};
}

void Remarks::take(Remarks& later) {
  entries_.merge(later.entries_);
  for (const auto& [key, entry] : later.entries_) entries_[key].count += entry.count;
  later.entries_.clear();
}

void Remarks::forget(Kind kind) {
  std::erase_if(entries_, [&](const auto& entry) { return entry.first.first == kind; });
}

std::size_t Remarks::count(Kind kind, std::size_t feature) const {
  const auto found = entries_.find({kind, feature});
  return found == entries_.end() ? 0 : found->second.count;
}

std::string Remarks::first(Kind kind, std::size_t feature, std::string_view source,
                           std::string_view column) const {
  const Entry& entry = entries_.at({kind, feature});
  return fmt::format("{}: {}", cell_name(source, entry.place, column), entry.text);
}

void Remarks::report(std::string_view source, std::span<const std::string> names,
                     const Notes& notes) const {
  constexpr std::size_t most_lines = 20;
  std::vector<std::string> filled;
  std::size_t filled_cells = 0;
  std::vector<std::string> far_columns;
  Entry far_off;
  std::size_t lines = 0;
  for (const auto& [key, entry] : entries_) {
    const auto [kind, feature] = key;
    const std::string name = names.empty() ? fmt::format("column{}", feature + 1) : names[feature];
    if (kind == Kind::missing) {
      filled.push_back(name);
      filled_cells += entry.count;
    } else if (kind == Kind::far_off) {
      far_columns.push_back(name);
      far_off = {far_off.count + entry.count,
                 far_off.count == 0 ? entry.place : std::min(far_off.place, entry.place)};
    } else if (kind == Kind::empty_row) {
      notes.warn(
          "{}: rows whose cells are all blank get no prediction, the first being row {}; write NA "
          "in a cell to keep one",
          source, place_name(entry.place));
    } else if (kind == Kind::unknown_index) {
      notes.warn("{}: ignored {} that training never saw, the first in row {}", source,
                 count_of(entry.count, "entry"), place_name(entry.place));
    } else if (++lines <= most_lines) {
      notes.warn("{} {} ({} in the column)", first(kind, feature, source, name),
                 kind == Kind::unknown_category
                     ? "was not learned in training, and counts as neutral"
                 : kind == Kind::not_a_date ? "is not a date, and counts as missing"
                                            : "is not a number, and counts as missing",
                 count_of(entry.count, "such cell"));
    }
  }
  if (lines > most_lines) notes.warn("The same holds for {} more columns", lines - most_lines);
  if (far_off.count > 0) {
    notes.warn(
        "{} has {} far outside the training range, in {}, the first in row {}; trust those "
        "predictions less",
        source, count_of(far_off.count, "row"), quote_some(far_columns), place_name(far_off.place));
  }
  if (filled.empty()) return;
  notes.warn("{}: filled in {} of {}, which training found complete", source,
             count_of(filled_cells, "missing cell"), quote_some(filled));
}

}  // namespace polytome
