#include "stream/extremes.hpp"

#include "base/packing.hpp"
#include "data/numbers.hpp"

namespace polytome {

void Extremes::add(const Chunk& chunk, const std::vector<bool>& counts) {
  const std::size_t slots = lows_.size();
  const auto scan = [&](const auto* values) {
    for (std::size_t r = 0; r < chunk.rows; ++r) {
      if (!counts[r]) continue;
      for (std::size_t slot = 0; slot < slots; ++slot) {
        const double value = values[r * slots + slot];
        lows_[slot].lower_to({value, chunk.places[r]});
        highs_[slot].lower_to({-value, chunk.places[r]});
      }
    }
  };
  std::visit(scan, chunk.numbers.values);
  for (const auto& [row, slot, text] : chunk.gaps) {
    if (counts[row] && !text.empty()) texts_[slot].lower_to({0, chunk.places[row]});
  }
  for (std::size_t slot = 0; slot < chunk.text_slots; ++slot) {
    for (std::size_t r = 0; r < chunk.rows; ++r) {
      if (!counts[r] || is_missing(chunk.text(r, slot))) continue;
      texts_[slots + slot].lower_to({0, chunk.places[r]});
      break;
    }
  }
}

void Extremes::merge_over(Group& group) {
  for (std::vector<Record>* records : {&lows_, &highs_, &texts_}) {
    std::string own;
    for (const Record& record : *records) pack(own, &record, 1);
    for (const std::string& bytes : group.gather(own)) {
      std::string_view left = bytes;
      for (Record& record : *records) record.lower_to(unpack_one<Record>(left));
    }
  }
}

std::flat_set<std::size_t> Extremes::missed_by(const Extremes& sample, std::size_t most) const {
  std::flat_set<std::size_t> places;
  for (std::size_t slot = 0; slot < lows_.size() && places.size() < most; ++slot) {
    // A value within three times the sample's range of the sample is not an outlier.
    const double reach = 3 * std::max(-sample.highs_[slot].value - sample.lows_[slot].value, 0.0);
    for (const auto records : {&Extremes::lows_, &Extremes::highs_}) {
      const Record& record = (this->*records)[slot];
      if (record.value < (sample.*records)[slot].value - reach) places.insert(record.place);
    }
  }
  for (std::size_t slot = 0; slot < texts_.size() && places.size() < most; ++slot) {
    if (texts_[slot].value < sample.texts_[slot].value) places.insert(texts_[slot].place);
  }
  return places;
}

}  // namespace polytome
