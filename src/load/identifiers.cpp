#include "load/identifiers.hpp"

#include <cmath>
#include <numeric>
#include <ranges>

#include "base/arithmetic.hpp"
#include "base/text.hpp"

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
  /// A counter may jump between ranges, so a gap counts as at most ten times the median one.
  [[nodiscard]] bool is_even() const {
    std::vector<double> gaps(sorted.size());
    std::adjacent_difference(sorted.begin(), sorted.end(), gaps.begin());
    gaps[0] = 0;
    std::vector<double> by_size = gaps;
    std::ranges::nth_element(by_size, by_size.begin() + std::ssize(by_size) / 2);
    for (double& gap : gaps) gap = std::min(gap, 10 * by_size[by_size.size() / 2]);
    std::partial_sum(gaps.begin(), gaps.end(), gaps.begin());
    double distance = 0;
    for (const auto [i, place] : std::views::enumerate(gaps))
      distance = std::max(distance, std::abs(place / gaps.back() - ratio(i, gaps.size())));
    return distance < 1.6 / std::sqrt(gaps.size());
  }

  /// Whether the values are all multiples of a round step, as the doses of an experiment are.
  [[nodiscard]] bool are_settings() const {
    return std::ranges::all_of(sorted, [](double value) { return std::fmod(value, 5) == 0; });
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

bool ends_in_id(const std::string& name) {
  return name.size() > 2 && equal_ignoring_case(name.substr(name.size() - 2), "id");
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
  if (constexpr std::size_t some = 10'000; table.rows > 2 * some && !table.is_sample() &&
                                           !ends_in_id(column.name) &&
                                           !is_named_as_identifier(column.name)) {
    const WholeNumbers early(whole_values(table, column.slot, some));
    const auto ties = static_cast<double>(early.count - early.sorted.size());
    if (!early.is_in_order &&
        (ties > early.expected_ties() / 4 || early.mean_gap() > static_cast<double>(table.rows)))
      return false;
  }
  const WholeNumbers numbers(whole_values(table, column.slot, table.rows));
  if (numbers.count < std::max(10UZ, table.rows / 2) || !mostly_differ(numbers)) return false;
  const auto population =
      static_cast<double>(table.sample.is_surveyed ? table.sample.population : 0);
  // A name such as "customerid" may also be a word such as "lipid", so it needs the values'
  // support.
  const std::string& name = column.name;
  const bool is_word = std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; }) &&
                       !is_named_as_identifier(with_capitals(name, 0));
  if ((is_named_as_identifier(name) && !is_word) ||
      (ends_in_id(name) && (numbers.is_in_order || numbers.is_even())))
    return numbers.range() >= 0.8 * population;
  if (numbers.are_settings()) return false;

  // Measurements this close together would have had ties, so something keeps these apart.
  const auto ties = static_cast<double>(numbers.count - numbers.sorted.size());
  // A thin sample has few ties in any case, but its range can show that the rows fill it.
  const bool fills_range =
      std::abs(ratio(numbers.range(), population) - 1.1) < 0.15 && numbers.is_even();
  const double expected = fills_range && ties == 0 ? population : numbers.expected_ties();
  const bool are_unique = expected >= 6 + 10 * ties;
  if (numbers.is_in_order)
    return are_unique || (ties == 0 && numbers.is_even() && !numbers.are_times());
  // An experiment may also take each setting once, but a counter starts at 0, 1 or a large number.
  const double start = numbers.sorted[0];
  return are_unique && expected > 12 &&
         ((start >= 0 && start <= 3 * numbers.mean_gap()) || start >= 1000);
}

}  // namespace polytome
