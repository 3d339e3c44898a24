#include "data/table.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace polytome {
namespace {

/// Returns one of a column's first values if they lie close together and far from zero, as
/// timestamps do, and otherwise 0. Only the first rows count, so that chunking changes no bit.
std::vector<double> choose_origin(const double* values, std::size_t rows, std::size_t columns) {
  constexpr std::size_t first_rows = 16;
  std::vector<double> origin(columns);
  for (std::size_t j = 0; j < columns; ++j) {
    double first = NAN;
    double spread = 0;
    for (std::size_t r = 0; r < std::min(rows, first_rows); ++r) {
      if (std::isnan(first)) first = values[r * columns + j];
      spread = std::fmax(spread, std::abs(values[r * columns + j] - first));
    }
    if (spread < std::abs(first) / 16) origin[j] = first;
  }
  return origin;
}

}  // namespace

void narrow(const double* values, std::size_t rows, std::span<const double> origin, float* out) {
  for (std::size_t r = 0; r < rows; ++r) {
    for (const double first : origin) *out++ = static_cast<float>(*values++ - first);
  }
}

void NumberStore::append(const Matrix& rows) {
  const std::size_t count = rows.rows * rows.columns;
  if (const auto* const* bytes = std::get_if<const std::uint8_t*>(&rows.values)) {
    bytes_.append({*bytes, count});
    all_.values = bytes_.data();
  } else if (const auto* const* floats = std::get_if<const float*>(&rows.values)) {
    floats_.append({*floats, count});
    all_.values = floats_.data();
  } else {
    const double* values = std::get<const double*>(rows.values);
    if (all_.rows == 0) origin_ = choose_origin(values, rows.rows, rows.columns);
    narrow(values, rows.rows, origin_, floats_.extend(count));
    all_.values = floats_.data();
  }
  all_.rows += rows.rows;
  all_.columns = rows.columns;
}

std::vector<std::optional<DateOrder>> Table::date_orders() const {
  std::vector<std::optional<DateOrder>> orders;
  orders.reserve(columns.size());
  for (const TableColumn& column : columns) orders.push_back(column.hint.date_order);
  return orders;
}

std::size_t Table::bytes() const {
  const std::size_t element =
      std::visit([](const auto* values) { return sizeof *values; }, numbers.values);
  std::size_t total = rows * (48 + numbers.columns * element) + 16 * entries.values.size();
  for (const TextColumn& column : texts) total += column.bytes();
  return total;
}

std::size_t Table::place_of(std::size_t row) const {
  const auto after =
      std::ranges::upper_bound(skips, row, {}, [](const auto& skip) { return skip.first; });
  return after == skips.begin() ? row + 1 : after[-1].second + (row - after[-1].first);
}

void Table::append(const Chunk& chunk) {
  for (std::size_t r = 0; r < chunk.places.size(); ++r) {
    if (r > 0 && chunk.places[r] == chunk.places[r - 1] + 1) continue;
    skips.emplace_back(rows + r, chunk.places[r]);
  }
  if ((rows += chunk.rows) > limits::rows) {
    fail("{} has more than {} rows", source, with_commas(limits::rows));
  }
  if (is_given(chunk.sparse)) {
    entries.append(chunk.sparse);
    sparse = entries.view(chunk.sparse.columns);
    return;
  }
  store.append(chunk.numbers);
  numbers = store.matrix();
  for (std::size_t slot = 0; slot < texts.size(); ++slot) {
    for (std::size_t r = 0; r < chunk.rows; ++r) texts[slot].add(chunk.text(r, slot));
  }
  if (!texts.empty()) places.append_range(chunk.places);
}

void Table::adopt(NumberStore numbers_store) {
  store = std::move(numbers_store);
  numbers = store.matrix();
}

Cells Table::cells(std::size_t first, std::size_t count,
                   std::vector<std::string_view>& views) const {
  if (is_given(sparse))
    return {.rows = count, .sparse = some_rows(sparse, first, count), .first_row = first};
  views.clear();
  for (std::size_t row = first; row < first + count; ++row) {
    for (const TextColumn& column : texts) views.push_back(column[row]);
  }
  return {.rows = count,
          .numbers = some_rows(numbers, first, count),
          .origin = store.origin(),
          .texts = views,
          .text_slots = texts.size(),
          .places = std::span(places).subspan(places.empty() ? 0 : first),
          .first_row = first};
}

}  // namespace polytome
