#include "load/target_check.hpp"

#include <cmath>
#include <ranges>
#include <unordered_set>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "data/labels.hpp"
#include "data/numbers.hpp"
#include "data/row_keys.hpp"
#include "data/survey.hpp"

namespace polytome {
namespace {

bool look_like_classes(const Examples& examples, std::size_t labelled) {
  const std::size_t count = examples.classes.size();
  std::vector<std::size_t> sizes(count);
  for (const std::int32_t label : examples.labels.span()) {
    if (label != no_label) ++sizes[label];
  }
  // By Good and Turing's estimate, this fraction of new rows would have a label not yet seen. A
  // sample has a row of every label, so there the count of labels has to stand in.
  const double unseen = examples.table.is_sample() ? std::pow(ratio(count, labelled), 2)
                                                   : ratio(std::ranges::count(sizes, 1), labelled);
  std::vector<double> values;
  Survey cells;
  for (const std::string& name : examples.classes) {
    cells.add(name);
    if (const double value = read_number(name, std::nullopt).value; !std::isnan(value))
      values.push_back(value);
  }
  const bool are_numbers = 10 * values.size() >= 9 * count && !cells.zero_padded;
  const bool have_fractions =
      are_numbers && !std::ranges::all_of(values, [](double x) { return x == std::floor(x); });
  if (count <= 20) return !(have_fractions && count > 2 && count == labelled);
  if (cells.is_dates()) return false;
  if (!are_numbers) return unseen <= 0.3;

  // A rounded measurement takes most values on its grid, and does not start where numbering would.
  std::ranges::sort(values);
  std::vector<double> gaps(std::from_range, std::views::pairwise_transform(
                                                values, [](double a, double b) { return b - a; }));
  std::ranges::sort(gaps);
  const bool fills_grid = gaps[gaps.size() * 2 / 3] <= 1.01 * gaps[gaps.size() / 10];
  if (have_fractions) return !fills_grid && unseen <= 0.03;
  if (values[0] >= 0 && values[0] <= 1 && ratio(values.back(), count) < 1.2) return unseen <= 0.3;
  const bool starts_round = values[0] >= 100 && std::fmod(values[0], 100) <= 1;
  return count <= 50 ? unseen <= 0.3 : unseen <= 0.03 && (!fills_grid || starts_round);
}

}  // namespace

std::string target_remedy(const Table& table) {
  constexpr std::size_t most_levels = 50;
  const RowKeys keys(table);
  std::optional<std::tuple<bool, std::size_t, std::string>> best;
  for (const TableColumn& column : table.columns) {
    std::unordered_set<std::uint64_t> levels;
    const std::size_t place = key_column(table, column);
    const std::size_t step = divide_up(table.rows, 10'000);
    for (std::size_t row = 0; row < table.rows && levels.size() <= most_levels; row += step)
      levels.insert(keys.of_cell(row, place));
    if (levels.size() < 2 || levels.size() > std::min(most_levels, table.rows / 3)) continue;
    // A target is more often words than numbers, and more often near the end.
    best = std::max(best, std::optional(std::tuple(column.in_texts || levels.size() == 2,
                                                   column.position, column.name)));
  }
  return "choose another with `target`" + (best ? ", such as " + quote(std::get<2>(*best)) : "");
}

void require_classes(const Examples& examples) {
  const Table& table = examples.table;
  const std::size_t labelled =
      table.is_sample() ? table.sample.labelled_population
                        : table.rows - std::ranges::count(examples.labels.span(), no_label);
  if (examples.labels.size() == 0 || look_like_classes(examples, labelled)) return;
  const auto& names = examples.schema.target_names;
  const std::string remedy =
      names.empty()
          ? "group the values into classes, or train `model` linear or mlp on them as they are"
          : fmt::format("{}, or insist with `type` {}", target_remedy(table),
                        quote(names[0] + "=category"));
  fail(
      "{}: the target{} has {} different values in {}, so it holds measurements, sentences or "
      "identifiers, not classes; {}",
      examples.source(), names.empty() ? "" : ' ' + quote(names[0]),
      with_commas(examples.classes.size()), count_of(labelled, "row"), remedy);
}

}  // namespace polytome
