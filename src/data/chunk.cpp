#include "data/chunk.hpp"

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace polytome {

void Header::number_columns(std::size_t count) {
  if (count > limits::columns) {
    fail("{} has more than {} columns", source, with_commas(limits::columns));
  }
  named = false;
  columns.clear();
  for (std::size_t j = 1; j <= count; ++j) columns.push_back(fmt::format("column{}", j));
  hints.resize(count);
}

bool is_usual_target(std::string_view name) {
  return equal_ignoring_case(name, "label") || equal_ignoring_case(name, "target") ||
         equal_ignoring_case(name, "class");
}

Cells Cells::some(std::size_t first, std::size_t count) const {
  Cells part = *this;
  part.rows = count;
  part.first_row += first;
  part.numbers = some_rows(numbers, first, count);
  if (is_given(sparse)) part.sparse = some_rows(sparse, first, count);
  part.texts = texts.subspan(first * text_slots, count * text_slots);
  if (!places.empty()) part.places = places.subspan(first, count);
  return part;
}

void Chunk::prepare(const Selection& selection) {
  doubles.resize(rows * selection.numbers.size());
  numbers = {doubles.data(), rows, selection.numbers.size()};
  text_slots = selection.texts.size();
  views.resize(rows * text_slots);
  texts = views.span();
  places = row_places;
  gaps.clear();
  held_.clear();
}

std::string_view Chunk::hold(std::string_view text) {
  constexpr std::size_t page_bytes = 16'384;
  if (held_.empty() || held_.back().size() + text.size() > held_.back().capacity()) {
    held_.emplace_back().reserve(std::max(page_bytes, text.size()));
  }
  std::string& page = held_.back();
  page += text;
  return std::string_view(page).substr(page.size() - text.size());
}

std::string place_name(std::size_t place) {
  constexpr std::size_t per_shard = place_in_shard(1, 0);
  return place < per_shard ? std::to_string(place)
                           : fmt::format("{} of file {}", place % per_shard, place / per_shard);
}

std::string cell_name(std::string_view source, std::size_t place, std::string_view column) {
  return fmt::format("{}, row {}, column {}", source, place_name(place), quote(column));
}

}  // namespace polytome
