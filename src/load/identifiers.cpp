#include "load/identifiers.hpp"

#include <cmath>
#include <map>
#include <ranges>
#include <unordered_map>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "data/labels.hpp"
#include "data/numbers.hpp"
#include "data/row_keys.hpp"

namespace polytome {
namespace {

/// The values of a column of whole numbers, without its blanks.
struct WholeNumbers {
  explicit WholeNumbers(std::span<const double> in_order)
      : count(in_order.size()), sorted(std::from_range, in_order) {
    std::size_t rises = 0;
    std::size_t falls = 0;
    for (const auto [before, after] : std::views::pairwise(in_order)) {
      rises += after > before ? 1 : 0;
      falls += after < before ? 1 : 0;
    }
    is_in_order = 20 * std::min(rises, falls) <= rises + falls;
    std::ranges::sort(sorted);
    sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
  }

  [[nodiscard]] double range() const { return sorted.back() - sorted.front() + 1; }
  [[nodiscard]] double mean_gap() const { return ratio(range(), sorted.size()); }

  /// Returns how many ties there would be among measurements that lay this close together.
  [[nodiscard]] double expected_ties() const {
    constexpr std::size_t window = 4;
    double ties = 0;
    for (std::size_t i = window; i < sorted.size(); ++i)
      ties += window / (sorted[i] - sorted[i - window]) / 2;
    return ties;
  }

  /// Whether the values lie as evenly as a counter's with gaps do, by the Kolmogorov-Smirnov test.
  [[nodiscard]] bool is_even() const {
    double distance = 0;
    for (const auto [i, value] : std::views::enumerate(sorted))
      distance =
          std::max(distance, std::abs((value - sorted[0]) / range() - ratio(i, sorted.size())));
    return distance < 1.6 / std::sqrt(sorted.size());
  }

  /// Whether the values are likely to be seconds or milliseconds since 1970.
  [[nodiscard]] bool are_times() const {
    const auto within = [&](double unit) {
      return sorted[0] > 9e8 * unit && sorted.back() < 3e9 * unit;
    };
    return mean_gap() > 4 && (within(1) || within(1e3) || within(1e6));
  }

  std::size_t count;
  std::vector<double> sorted;  // Each value is here once.
  bool is_in_order = false;
};

/// Returns nothing if a value has a fraction.
std::vector<double> whole_values(const Table& table, std::size_t slot, std::size_t rows) {
  std::vector<double> values;
  for (std::size_t row = 0; row < rows; ++row) {
    const double value = table.number(row, slot);
    if (std::isnan(value)) continue;
    if (value != std::floor(value)) return {};
    values.push_back(value);
  }
  return values;
}

/// The rows that have one value of a column.
struct Subject {
  std::int32_t outcome = 0;
  bool is_mixed = false;
  std::vector<std::uint32_t> rows;
};

/// Returns the subjects by their values, or nothing as soon as too many have mixed outcomes.
std::map<std::uint64_t, Subject> pure_subjects(const Table& table, const TableColumn& column,
                                               std::span<const std::int32_t> outcomes) {
  constexpr std::size_t most_rows = 200'000;
  const RowKeys keys(table);
  std::map<std::uint64_t, Subject> subjects;
  std::size_t repeated = 0;
  std::size_t mixed = 0;
  for (std::uint32_t row = 0; row < std::min(table.rows, most_rows); ++row) {
    const double value = column.in_texts ? 0 : table.number(row, column.slot);
    if (outcomes[row] == no_label || std::isnan(value)) continue;
    if (column.in_texts && is_missing(table.texts[column.slot][row])) continue;
    if (value != std::floor(value)) return {};
    const std::uint64_t key =
        keys.of_cell(row, column.slot + (column.in_texts ? table.numbers.columns : 0));
    Subject& subject = subjects.try_emplace(key, outcomes[row]).first->second;
    subject.rows.push_back(row);
    repeated += subject.rows.size() == 2 ? 1 : 0;
    if (subject.outcome == outcomes[row] || std::exchange(subject.is_mixed, true)) continue;
    if (++mixed > 2 && 5 * mixed > repeated) return {};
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
  return expected >= 8 && 20 * mixed <= expected && 4 * mixed_rows <= pure_rows;
}

/// A label that follows a number in a few steps is what a real measurement gives.
bool follows_smoothly(const Table& table, std::size_t slot,
                      const std::map<std::uint64_t, Subject>& subjects) {
  std::map<double, std::int32_t> by_value;
  std::map<std::int32_t, double> rates;
  for (const Subject& subject : std::views::values(subjects)) {
    by_value[table.number(subject.rows[0], slot)] = subject.outcome;
    rates[subject.outcome] += ratio(1, subjects.size());
  }
  double by_chance = 1;
  for (const double rate : std::views::values(rates)) by_chance -= rate * rate;
  const auto changes = std::ranges::count(
      std::views::pairwise_transform(std::views::values(by_value), std::not_equal_to()), true);
  return ratio(changes, subjects.size()) < by_chance / 2;
}

std::optional<SubjectColumn> judge_subjects(const Table& table, std::size_t feature,
                                            const std::map<std::uint64_t, Subject>& subjects) {
  const TableColumn& column = table.columns[feature];
  const bool named = is_named_as_identifier(column.name);
  SubjectColumn found{feature, subjects.size(), column.type != ColumnType::text};
  if (column.in_texts) {
    const auto is_code = [&](const Subject& s) {
      return looks_like_code(table.texts[column.slot][s.rows[0]]);
    };
    const std::size_t codes = std::ranges::count_if(std::views::values(subjects), is_code);
    const bool are_many = 20 * subjects.size() >= std::max(table.rows, 1000UZ);
    return named || are_many || 2 * codes > subjects.size() ? std::optional(found) : std::nullopt;
  }
  const WholeNumbers numbers(whole_values(table, column.slot, table.rows));
  if (numbers.sorted.empty()) return std::nullopt;
  const bool is_dense =
      numbers.mean_gap() <= 2 || numbers.range() <= static_cast<double>(table.sample.population);
  const bool counts = numbers.is_in_order && !numbers.are_times() &&
                      (numbers.sorted[0] <= 1 || numbers.sorted[0] >= 1000);
  if (!named && !counts && follows_smoothly(table, column.slot, subjects)) return std::nullopt;
  found.is_identifier = named || counts || is_dense;
  return found;
}

}  // namespace

bool is_named_as_identifier(const std::string& name) {
  std::string words;
  fold_words(name, words);
  return words.ends_with(" id ") || words.starts_with(" id ") || words.starts_with(" unnamed ") ||
         words == " index " || (name.size() > 2 && (name.ends_with("Id") || name.ends_with("ID")));
}

bool is_numeric_identifier(const Table& table, const TableColumn& column) {
  const auto mostly_differ = [](const WholeNumbers& numbers) {
    return numbers.count > 0 && 10 * numbers.sorted.size() >= 9 * numbers.count;
  };
  // The first rows rule most columns out.
  const std::vector<double> first = whole_values(table, column.slot, std::min(table.rows, 32UZ));
  if (first.size() > 8 && 2 * WholeNumbers(first).sorted.size() < first.size()) return false;
  const WholeNumbers numbers(whole_values(table, column.slot, table.rows));
  if (numbers.count < std::max(10UZ, table.rows / 2) || !mostly_differ(numbers)) return false;
  if (is_named_as_identifier(column.name))
    return !table.sample.is_surveyed ||
           numbers.range() >= 0.8 * static_cast<double>(table.sample.population);

  // Measurements this close together would have had ties, so something keeps these apart.
  const auto ties = static_cast<double>(numbers.count - numbers.sorted.size());
  const double expected = numbers.expected_ties();
  const bool are_unique = expected >= 6 + 10 * ties;
  if (numbers.is_in_order)
    return are_unique || (ties == 0 && numbers.is_even() && !numbers.are_times());
  // An experiment may also take each setting once, but a counter starts at 0, 1 or a large number.
  const double start = numbers.sorted[0];
  return are_unique && expected > 12 &&
         ((start >= 0 && start <= 3 * numbers.mean_gap()) || start >= 1000);
}

std::vector<SubjectColumn> find_subjects(const Examples& examples) {
  const Table& table = examples.table;
  std::vector<SubjectColumn> found;
  if (table.columns.size() < 2) return found;
  const std::vector<std::int32_t> outcomes = outcomes_of(examples);
  const std::size_t least =
      examples.task == Task::multilabel ? 10 : std::max(10UZ, 3 * examples.classes.size());
  for (const auto& [feature, column] : std::views::enumerate(table.columns)) {
    if (column.has_given_type || column.type == ColumnType::date ||
        column.type == ColumnType::boolean)
      continue;
    const auto subjects = pure_subjects(table, column, outcomes);
    if (subjects.size() < least || !keep_to_one_outcome(table, subjects)) continue;
    if (const auto subject = judge_subjects(table, feature, subjects)) found.push_back(*subject);
  }
  std::ranges::stable_sort(found, {}, [](const SubjectColumn& column) {
    return std::pair(!column.is_identifier, column.subjects);
  });
  return found;
}

}  // namespace polytome
