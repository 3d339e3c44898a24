#include "stream/held_out_filter.hpp"

#include "load/split_keys.hpp"

namespace polytome {

HeldOutFilter::HeldOutFilter(const Examples& sample, Rows training, Rows held_out,
                             bool equal_rows_are_copies)
    : sample_(sample) {
  for (const std::uint32_t row : held_out) {
    places_.insert(sample.table.place_of(row));
    if (equal_rows_are_copies) keys_.insert(sample.keys[row]);
    if (sample.subject) subjects_.insert(sample.groups[row]);
  }
  // Rows that the split has put on both sides repeat by chance.
  for (const std::uint32_t row : keys_.empty() ? Rows() : training) {
    if (!sample.table.sample.added.contains(sample.table.place_of(row)))
      keys_.erase(sample.keys[row]);
  }
}

void HeldOutFilter::select(Selection& selection) {
  subject_slot_ = selection.texts.size();
  if (sample_.subject) selection.texts.push_back(sample_.subject->column.position);
}

bool HeldOutFilter::excludes(const Chunk& chunk, std::size_t row) const {
  const std::size_t place = chunk.places[row];
  return places_.contains(place) ||
         (!keys_.empty() && keys_.contains(RowKeys(sample_.table).of_row(chunk, row))) ||
         (sample_.subject &&
          subjects_.contains(subject_key(*sample_.subject, chunk.text(row, subject_slot_), place)));
}

}  // namespace polytome
