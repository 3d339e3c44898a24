#include "load/split_keys.hpp"

#include <xxhash.h>

#include <cmath>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "data/dates.hpp"
#include "data/labels.hpp"
#include "data/numbers.hpp"

namespace polytome {

SplitKeys::SplitKeys(const Header& header, const Columns& columns, Selection& selection)
    : header_(header), columns_(columns), first_slot_(selection.texts.size()) {
  if (columns.group) selection.texts.push_back(*columns.group);
  if (columns.time) selection.texts.push_back(*columns.time);
}

void SplitKeys::add(const Chunk& chunk, Examples& examples) const {
  for (std::size_t r = 0; columns_.group && r < chunk.rows; ++r) {
    // A row with no group forms a group of its own.
    const std::string key = canonical_category(chunk.text(r, first_slot_));
    examples.groups.push_back(key.empty() ? chunk.places[r] : XXH3_64bits(key.data(), key.size()));
  }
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

}  // namespace polytome
