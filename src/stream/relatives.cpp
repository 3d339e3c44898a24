#include "stream/relatives.hpp"

#include <bit>
#include <cmath>
#include <ranges>

#include "data/numbers.hpp"

namespace polytome {
namespace {

/// So many subjects of two rows or more are enough to test a column.
constexpr std::size_t enough_values = 150;
constexpr std::size_t rows_per_value = 3;

}  // namespace

Relatives::Relatives(std::size_t number_slots, const std::vector<bool>& wanted_texts)
    : number_slots_(number_slots) {
  for (std::size_t slot = 0; slot < number_slots + wanted_texts.size(); ++slot) {
    if (slot < number_slots || wanted_texts[slot - number_slots]) columns_.push_back({slot});
  }
}

std::optional<std::uint64_t> Relatives::value_of(const Chunk& chunk, std::size_t row,
                                                 std::size_t slot) const {
  if (slot < number_slots_) {
    const double number = chunk.number(row, slot);
    return std::isnan(number) ? std::nullopt : std::optional(std::bit_cast<std::uint64_t>(number));
  }
  const std::string_view cell = chunk.text(row, slot - number_slots_);
  return is_missing(cell) ? std::nullopt : std::optional(std::hash<std::string_view>()(cell));
}

void Relatives::add_sampled(const Chunk& chunk) {
  std::erase_if(columns_, [&](Column& column) {
    for (std::size_t r = 0; r < chunk.rows; ++r) {
      const auto value = value_of(chunk, r, column.slot);
      if (!value) continue;
      if (column.slot < number_slots_ && std::fmod(chunk.number(r, column.slot), 1) != 0)
        return true;
      column.repeated += ++column.rows[*value] == 2 ? 1 : 0;
    }
    return column.repeated >= enough_values || 2 * column.repeated > column.rows.size();
  });
}

bool Relatives::choose_values() {
  std::erase_if(columns_, [](const Column& column) { return column.rows.size() < enough_values; });
  columns_.resize(std::min(columns_.size(), 16UZ));
  for (Column& column : columns_) {
    auto values = std::ranges::to<std::vector>(std::views::keys(column.rows));
    column.rows.clear();
    std::ranges::sort(values);
    for (const std::uint64_t value : std::views::stride(values, values.size() / enough_values))
      column.rows[value] = 0;
  }
  return !columns_.empty();
}

bool Relatives::claim(const Chunk& chunk, std::size_t row) {
  return std::ranges::any_of(columns_, [&](Column& column) {
    const auto value = value_of(chunk, row, column.slot);
    const auto found = value ? column.rows.find(*value) : column.rows.end();
    return found != column.rows.end() && found->second++ < rows_per_value;
  });
}

}  // namespace polytome
