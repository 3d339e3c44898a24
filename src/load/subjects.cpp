#include "load/subjects.hpp"

#include <cmath>
#include <map>
#include <ranges>

#include "base/arithmetic.hpp"
#include "data/labels.hpp"
#include "data/numbers.hpp"
#include "data/row_keys.hpp"
#include "load/identifiers.hpp"

namespace polytome {
namespace {

/// The rows that have one value of a column.
struct Subject {
  std::int32_t outcome = 0;
  bool is_mixed = false;
  std::vector<std::uint32_t> rows;
};

/// Returns the subjects, with numbers in their order, or nothing as soon as too many have mixed
/// outcomes.
std::map<std::uint64_t, Subject> pure_subjects(const Table& table, const TableColumn& column,
                                               Rows rows, std::span<const std::int32_t> outcomes) {
  const RowKeys keys(table);
  std::map<std::uint64_t, Subject> subjects;
  std::size_t repeated = 0;
  std::size_t mixed = 0;
  for (const std::uint32_t row : rows) {
    const double value = column.in_texts ? 0 : table.number(row, column.slot);
    if (outcomes[row] == no_label || std::isnan(value)) continue;
    if (column.in_texts && is_missing(table.texts[column.slot][row])) continue;
    if (value != std::floor(value) || std::abs(value) > 0x1p53) return {};
    const std::uint64_t key = column.in_texts
                                  ? keys.of_cell(row, key_column(table, column))
                                  : static_cast<std::uint64_t>(std::llround(value)) + (1ULL << 63);
    Subject& subject = subjects.try_emplace(key, outcomes[row]).first->second;
    subject.rows.push_back(row);
    repeated += subject.rows.size() == 2 ? 1 : 0;
    if (subject.outcome == outcomes[row] || std::exchange(subject.is_mixed, true)) continue;
    ++mixed;
    if (mixed > 2 && 5 * mixed > repeated) return {};
  }
  return subjects;
}

/// Whether far fewer subjects have mixed outcomes than chance would give. Copies count once.
bool keep_to_one_outcome(const Table& table, const std::map<std::uint64_t, Subject>& subjects) {
  std::map<std::int32_t, double> rates;
  std::map<std::size_t, double> by_size;
  double mixed = 0;
  std::size_t mixed_rows = 0;
  std::size_t pure_rows = 0;
  for (const Subject& subject : std::views::values(subjects)) {
    rates[subject.outcome] += ratio(1, subjects.size());
    mixed += subject.is_mixed ? 1 : 0;
    (subject.is_mixed ? mixed_rows : pure_rows) += subject.rows.size();
    if (subject.rows.size() < 2) continue;
    std::flat_set<std::uint64_t> distinct;
    for (const std::uint32_t row : std::views::take(subject.rows, 64))
      distinct.insert(RowKeys(table).of_row(row));
    ++by_size[distinct.size()];
  }
  double expected = 0;
  for (const auto& [size, count] : by_size) {
    expected += count;
    for (const double rate : std::views::values(rates)) expected -= count * std::pow(rate, size);
  }
  return expected >= 5.5 && 20 * mixed <= expected && 4 * mixed_rows <= pure_rows;
}

/// A label that follows a number in a few steps is what a real measurement gives.
bool follows_smoothly(const std::map<std::uint64_t, Subject>& subjects) {
  std::map<std::int32_t, double> rates;
  for (const Subject& subject : std::views::values(subjects)) {
    rates[subject.outcome] += ratio(1, subjects.size());
  }
  double by_chance = 1;
  for (const double rate : std::views::values(rates)) by_chance -= rate * rate;
  const auto changes = std::ranges::count(
      std::views::pairwise_transform(
          std::views::values(subjects) | std::views::transform(&Subject::outcome),
          std::not_equal_to()),
      true);
  return ratio(changes, subjects.size()) < by_chance / 2;
}

/// Whether a subject's rows are more like each other, in the other columns, than like those of the
/// next subject with the same outcome. It is a sign test on up to 64 columns.
bool resemble_each_other(const Table& table, std::size_t own,
                         const std::map<std::uint64_t, Subject>& subjects) {
  const RowKeys keys(table);
  const auto distance = [&](std::size_t a, std::size_t b, std::size_t column) -> double {
    if (column >= table.numbers.columns)
      return keys.of_cell(a, column) != keys.of_cell(b, column) ? 1 : 0;
    return std::abs(table.number(a, column) - table.number(b, column));
  };
  std::vector<std::array<double, 2>> tallies(
      std::min(keys.columns(), 64UZ));  // Each has a net and a total.
  std::map<std::int32_t, const Subject*> earlier;
  for (const Subject& subject : std::views::values(subjects) | std::views::take(2000)) {
    const Subject* other = std::exchange(earlier[subject.outcome], &subject);
    for (std::size_t i = 1; other != nullptr && i < std::min(subject.rows.size(), 40UZ); i += 2) {
      const std::uint32_t row = subject.rows[i];
      if (keys.of_row(row) == keys.of_row(subject.rows[i - 1])) continue;
      for (std::size_t j = 0; j < tallies.size(); ++j) {
        const double lead = distance(row, other->rows[i % other->rows.size()], j) -
                            distance(row, subject.rows[i - 1], j);
        if (j != own && std::abs(lead) > 0)
          tallies[j] = {tallies[j][0] + std::copysign(1, lead), tallies[j][1] + 1};
      }
    }
  }
  const auto is_clear = [](const std::array<double, 2>& tally) {
    return tally[0] > std::max(4 * std::sqrt(tally[1]), 0.25 * tally[1]);
  };
  std::array<double, 2> all{};
  for (const auto& [net, total] : tallies) all = {all[0] + net, all[1] + total};
  return is_clear(all) || std::ranges::any_of(tallies, is_clear);
}

std::optional<SubjectColumn> judge_subjects(const Table& table, std::size_t feature,
                                            const std::map<std::uint64_t, Subject>& subjects,
                                            bool are_few) {
  const TableColumn& column = table.columns[feature];
  const bool is_evident = is_named_as_identifier(column.name) ||
                          resemble_each_other(table, key_column(table, column), subjects);
  SubjectColumn found{feature, subjects.size(), column.type != ColumnType::text};
  if (are_few && !is_evident) return std::nullopt;
  if (column.in_texts) {
    const auto is_code = [&](const Subject& s) {
      return looks_like_code(table.texts[column.slot][s.rows[0]]);
    };
    const std::size_t codes = std::ranges::count_if(std::views::values(subjects), is_code);
    const bool are_many = subjects.size() >= std::clamp(table.rows / 20, 50UZ, 1000UZ);
    return is_evident || are_many || 2 * codes > subjects.size() ? std::optional(found)
                                                                 : std::nullopt;
  }
  if (!is_evident && follows_smoothly(subjects)) return std::nullopt;
  const auto value_of = [&](const Subject& subject) {
    return table.number(subject.rows[0], column.slot);
  };
  const auto [low, high] =
      std::ranges::minmax(std::views::values(subjects) | std::views::transform(value_of));
  const auto most_range = static_cast<double>(std::max(table.rows, table.sample.population));
  found.is_identifier = high - low <= most_range || is_named_as_identifier(column.name);
  return found;
}

}  // namespace

std::vector<SubjectColumn> find_subjects(const Examples& examples) {
  const Table& table = examples.table;
  std::vector<SubjectColumn> found;
  if (table.columns.size() < 2) return found;
  const std::vector<std::int32_t> outcomes = outcomes_of(examples);
  const std::vector<std::uint32_t> rows = rows_to_find_twins(table);
  const std::size_t classes = examples.task == Task::multilabel ? 2 : examples.classes.size();
  for (const auto& [feature, column] : std::views::enumerate(table.columns)) {
    if (column.has_given_type || column.type == ColumnType::date ||
        column.type == ColumnType::boolean)
      continue;
    const auto subjects = pure_subjects(table, column, rows, outcomes);
    if (subjects.size() <= std::max(5UZ, classes) || !keep_to_one_outcome(table, subjects))
      continue;
    if (const auto subject =
            judge_subjects(table, feature, subjects, subjects.size() < std::max(10UZ, 3 * classes)))
      found.push_back(*subject);
  }
  std::ranges::stable_sort(found, {}, [](const SubjectColumn& column) {
    return std::pair(!column.is_identifier, column.subjects);
  });
  return found;
}

}  // namespace polytome
