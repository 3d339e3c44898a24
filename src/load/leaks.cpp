#include "load/leaks.hpp"

#include <cmath>
#include <map>
#include <ranges>
#include <unordered_set>

#include "base/arithmetic.hpp"
#include "base/random.hpp"
#include "data/dates.hpp"
#include "data/labels.hpp"
#include "data/numbers.hpp"
#include "data/row_keys.hpp"

namespace polytome {
namespace {

/// A column's value in one row, with that row's class. A blank is infinity, and a category is the
/// hash of its text.
using LabelledValue = std::pair<double, std::int32_t>;

/// About equally many rows of each class in random order, so that a rare class counts in full.
struct BalancedSample {
  BalancedSample(const Table& table, std::span<const std::int32_t> labels, std::size_t classes) {
    const std::size_t quota = std::max(2000 / classes, 5UZ);
    std::vector<std::size_t> sizes(classes);
    for (const std::int32_t label : labels) {
      if (label != no_label) ++sizes[label];
    }
    std::vector<std::size_t> credit(classes);
    for (std::uint32_t row = 0; row < labels.size(); ++row) {
      const std::int32_t label = labels[row];
      if (label == no_label || (credit[label] += quota) < sizes[label]) continue;
      credit[label] -= sizes[label];
      rows.push_back(row);
    }
    Random(0, Stream::permutation).shuffle(std::span(rows));
    std::unordered_set<std::uint64_t> seen;
    std::ranges::copy_if(rows, std::back_inserter(distinct), [&](std::uint32_t row) {
      return seen.insert(RowKeys(table).of_row(row) + labels[row]).second;
    });
  }

  std::vector<std::uint32_t> rows;
  std::vector<std::uint32_t> distinct;  // Copies would make any column seem to fix their label.
};

std::vector<LabelledValue> values_of(const Table& table, const TableColumn& column, Rows rows,
                                     std::span<const std::int32_t> labels) {
  const auto value_in = [&](std::size_t row) -> double {
    if (!column.in_texts) return table.number(row, column.slot);
    const std::string_view cell = table.texts[column.slot][row];
    if (column.type == ColumnType::date)
      return date_seconds(cell, column.hint.date_order,
                          {table.source, table.places[row], column.name});
    return is_missing(cell) ? NAN : static_cast<double>(std::hash<std::string_view>()(cell));
  };
  std::vector<LabelledValue> values;
  values.reserve(rows.size());
  for (const std::uint32_t row : rows)
    values.emplace_back(std::fmin(value_in(row), INFINITY), labels[row]);
  return values;
}

/// Counts how often the class changes between neighbours in the order of a column's values.
struct ClassChanges {
  explicit ClassChanges(std::vector<LabelledValue> values)
      : rows(static_cast<double>(values.size())) {
    std::map<std::int32_t, double> sizes;
    for (const std::int32_t label : std::views::values(values)) ++sizes[label];
    classes = static_cast<double>(sizes.size());
    for (const double size : std::views::values(sizes)) by_chance -= size * size / (rows * rows);
    std::ranges::stable_sort(values, {}, &LabelledValue::first);
    for (const auto [before, after] : std::views::pairwise(values)) {
      const double changes = before.second != after.second ? 1 : 0;
      all += changes;
      ties += before.first == after.first ? 1 : 0;
      within_ties += before.first == after.first ? changes : 0;
    }
  }

  /// Whether the values and the classes pair off one to one.
  [[nodiscard]] bool pair_off() const {
    return classes > 1 && within_ties == 0 && rows - ties == classes && rows >= 5 * classes;
  }

  /// Whether the column alone gets all but about 2% of the rows right.
  [[nodiscard]] bool are_rare(bool is_ordered) const {
    constexpr double most = 0.08;
    const bool by_value =
        2 * ties >= rows && by_chance * ties >= 15 && within_ties <= most * by_chance * ties;
    return by_value || (is_ordered && by_chance * rows >= 6 * classes &&
                        all - classes + 1 <= most * by_chance * rows);
  }

  /// Whether so few rows leave it open that the changes are rare.
  [[nodiscard]] bool may_be_rare(bool is_ordered) const {
    return within_ties <= 2 + by_chance * ties / 3 &&
           (!is_ordered || 2 * ties >= rows || all <= classes + by_chance * rows / 3);
  }

  double rows;
  double classes = 0;
  double by_chance = 1;  // Two random rows differ in class with this probability.
  double all = 0;
  double ties = 0;
  double within_ties = 0;
};

/// Returns the class that has all of a column's blanks, in a quarter of its rows or more, or all of
/// its values, in nine tenths of its rows. The second member says which.
std::optional<std::pair<std::int32_t, bool>> class_marked_by_blanks(
    std::span<const LabelledValue> values) {
  for (const bool blank : {true, false}) {
    const auto is_marked = [&](const LabelledValue& value) {
      return std::isinf(value.first) == blank;
    };
    std::map<std::int32_t, std::size_t> marked;
    for (const auto& [value, label] : values | std::views::filter(is_marked)) ++marked[label];
    if (marked.empty()) return std::nullopt;
    const auto [label, count] =
        *std::ranges::max_element(marked, {}, [](const auto& entry) { return entry.second; });
    const auto size = std::ranges::count(std::views::values(values), label);
    const std::size_t elsewhere = std::ranges::count_if(values, is_marked) - count;
    const bool is_telling = std::pow(ratio(size, values.size()), count) < 1e-6;
    if (is_telling && 100 * elsewhere <= count && ratio(count, size) >= (blank ? 0.25 : 0.9))
      return std::pair(label, blank);
  }
  return std::nullopt;
}

/// `names` has a name for each of the classes in `labels`.
void find_leaks_of(const Table& table, std::span<const std::int32_t> labels,
                   std::span<const std::string> names, std::vector<Caveat>& found) {
  const BalancedSample sample(table, labels, names.size());
  const Rows first = Rows(sample.distinct).first(std::min(sample.distinct.size(), 100UZ));
  for (const TableColumn& column : table.columns) {
    if (std::ranges::contains(found, column.name, &Caveat::column)) continue;
    const auto values_in = [&](Rows rows) { return values_of(table, column, rows, labels); };
    const bool is_ordered = !column.in_texts || column.type == ColumnType::date;
    const std::vector<LabelledValue> few = values_in(first);
    const bool may_settle = ClassChanges(few).may_be_rare(is_ordered);
    const bool may_be_blank =
        names.size() > 10 || std::ranges::contains(std::views::keys(few), INFINITY);
    const auto marked =
        may_be_blank ? class_marked_by_blanks(values_in(sample.distinct)) : std::nullopt;
    if (marked) {
      const auto kind =
          marked->second ? Caveat::Kind::blank_for_one_class : Caveat::Kind::filled_for_one_class;
      found.push_back({kind, column.name, {names[marked->first]}});
    } else if (may_settle && ClassChanges(values_in(sample.rows)).pair_off()) {
      found.push_back({Caveat::Kind::copies_label, column.name});
    } else if (may_settle && ClassChanges(values_in(sample.distinct)).are_rare(is_ordered)) {
      found.push_back({Caveat::Kind::settles_label, column.name});
    }
  }
}

}  // namespace

std::vector<Caveat> find_leaks(const Examples& examples) {
  std::vector<Caveat> found;
  const Table& table = examples.table;
  if (table.columns.empty()) return found;
  if (examples.task != Task::multilabel) {
    find_leaks_of(table, outcomes_of(examples), examples.classes, found);
    return found;
  }
  constexpr std::size_t most_labels = 32;
  std::vector<std::int32_t> labels(table.rows);
  for (std::size_t j = 0; j < std::min(examples.classes.size(), most_labels); ++j) {
    for (std::size_t row = 0; row < table.rows; ++row) {
      const float target = examples.targets[row * examples.outputs() + j];
      labels[row] = std::isnan(target) ? no_label : static_cast<std::int32_t>(std::lround(target));
    }
    find_leaks_of(table, labels, std::array{"not " + examples.classes[j], examples.classes[j]},
                  found);
  }
  return found;
}

}  // namespace polytome
