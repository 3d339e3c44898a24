#include "load/split_keys.hpp"

#include <xxhash.h>

#include <cmath>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "data/dates.hpp"
#include "data/labels.hpp"
#include "data/numbers.hpp"

namespace polytome {
namespace {

/// In both, a row with no group forms a group of its own.
std::uint64_t group_key(std::string_view cell, std::size_t place) {
  const std::string key = canonical_category(cell);
  return key.empty() ? place : XXH3_64bits(key.data(), key.size());
}

std::uint64_t group_key(double number, std::size_t place) {
  return std::isnan(number) ? place : XXH3_64bits(&number, sizeof number);
}

}  // namespace

SplitKeys::SplitKeys(const Header& header, const Columns& columns, Selection& selection)
    : header_(header), columns_(columns), first_slot_(selection.texts.size()) {
  if (columns.group) selection.texts.push_back(*columns.group);
  if (columns.time) selection.texts.push_back(*columns.time);
}

void SplitKeys::add(const Chunk& chunk, Examples& examples) const {
  for (std::size_t r = 0; columns_.group && r < chunk.rows; ++r)
    examples.groups.push_back(group_key(chunk.text(r, first_slot_), chunk.places[r]));
  for (std::size_t r = 0; columns_.time && r < chunk.rows; ++r) {
    const std::string_view cell = chunk.text(r, first_slot_ + (columns_.group ? 1 : 0));
    const ColumnHint& hint = header_.hints[*columns_.time];
    const std::string& name = header_.columns[*columns_.time];
    const double time =
        hint.numeric ? read_number(cell, hint.decimal).value
                     : date_seconds(cell, hint.date_order, {header_.source, chunk.places[r], name});
    if (!std::isfinite(time)) {
      fail("{}: {} is not a {}, and `time` needs one in every row",
           cell_name(header_.source, chunk.places[r], name), quote(cell),
           hint.numeric ? "number" : "date");
    }
    examples.times.push_back(time);
  }
}

void group_by_column(std::size_t feature, Examples& examples) {
  const Table& table = examples.table;
  const TableColumn& column = table.columns[feature];
  const bool has_origin = !column.in_texts && !table.store.origin().empty();
  examples.subject = {column, has_origin ? table.store.origin()[column.slot] : 0};
  for (std::size_t row = 0; row < table.rows; ++row) {
    const std::size_t place = table.place_of(row);
    examples.groups.push_back(column.in_texts ? group_key(table.texts[column.slot][row], place)
                                              : group_key(table.number(row, column.slot), place));
  }
}

std::uint64_t subject_key(const SubjectSource& source, std::string_view cell, std::size_t place) {
  if (source.column.in_texts) return group_key(cell, place);
  const double number = read_number(cell, source.column.hint.decimal).value;
  return group_key(static_cast<float>(number - source.origin) + source.origin, place);
}

}  // namespace polytome
