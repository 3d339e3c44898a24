#include "data/clusters.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>

#include "base/arithmetic.hpp"
#include "data/chance_repeats.hpp"
#include "data/duplicates.hpp"

namespace polytome {
namespace {

/// These disjoint sets are each named by their first row.
class RowSets {
 public:
  explicit RowSets(std::size_t rows) : parents_(rows) { std::ranges::iota(parents_, 0); }

  std::uint32_t first_of(std::uint32_t row) {
    while (parents_[row] != row) row = parents_[row] = parents_[parents_[row]];
    return row;
  }

  void join(Rows rows) {
    for (const std::uint32_t row : rows) {
      const std::uint32_t a = first_of(rows[0]);
      const std::uint32_t b = first_of(row);
      parents_[std::max(a, b)] = std::min(a, b);
    }
  }

 private:
  std::vector<std::uint32_t> parents_;
};

struct SameOutcome {
  bool operator()(std::uint32_t a, std::uint32_t b) const { return outcomes[a] == outcomes[b]; }
  std::span<const std::int32_t> outcomes;
};

/// Rows in the order of their keys, and then of their outcomes.
struct SortedRows {
  /// There is a key for each of `rows`, and an outcome for each example.
  SortedRows(Rows rows, std::span<const std::uint64_t> keys, std::span<const std::int32_t> outcomes)
      : outcomes(outcomes) {
    std::vector<std::tuple<std::uint64_t, std::int32_t, std::uint32_t>> keyed(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) keyed[i] = {keys[i], outcomes[rows[i]], rows[i]};
    std::ranges::sort(keyed);
    order.assign_range(std::views::elements<2>(keyed));
    sets.reserve(keyed.size());
    for (std::size_t first = 0, end = 0; first < keyed.size(); first = end) {
      while (end < keyed.size() && std::get<0>(keyed[end]) == std::get<0>(keyed[first])) ++end;
      EqualRows& set = sets.emplace_back(Rows(order).subspan(first, end - first),
                                         static_cast<double>(end - first));
      if (end - first == 1) continue;
      for (const Rows alike : by_outcome(set))
        set.agreeing_pairs += ratio(alike.size() * (alike.size() - 1), 2);
    }
  }

  [[nodiscard]] std::ranges::chunk_by_view<Rows, SameOutcome> by_outcome(
      const EqualRows& set) const {
    return std::views::chunk_by(set.rows, SameOutcome{outcomes});
  }

  std::span<const std::int32_t> outcomes;
  std::vector<std::uint32_t> order;
  std::vector<EqualRows> sets;
};

/// Rows this common recur in new data too, and would hide the other rows' pairs among their own.
bool is_common(const EqualRows& set, std::size_t rows) {
  return set.rows.size() >= std::max(50UZ, rows / 50);
}

/// A few different rows are copies only if they hold measurements.
bool has_fractions(const Table& table) {
  const auto is_fraction = [&](std::size_t slot) {
    return std::fmod(table.number(0, slot), 1) != 0;
  };
  return std::ranges::count_if(std::views::iota(0UZ, table.numbers.columns), is_fraction) >= 3;
}

/// Equal pairs must pass those of chance by the factor `least_excess`.
bool are_copies(const RowKeys& keys, const SortedRows& sorted, double least_excess = 1.5) {
  const Table& table = keys.table();
  constexpr std::size_t least_sets = 12;
  const std::size_t rows = sorted.order.size();
  const std::size_t repeats = rows - sorted.sets.size();
  // Joining so few changes no score, though in a sample they may stand for many.
  if (repeats == 0 || (100 * repeats < rows && !table.is_sample())) return true;
  if (sorted.sets.size() < least_sets) return sorted.sets.size() > 5 && has_fractions(table);
  std::map<std::int32_t, double> rates;
  for (const std::uint32_t row : sorted.order) rates[sorted.outcomes[row]] += ratio(1, rows);
  double agreement = 0;
  for (const double rate : std::views::values(rates)) agreement += rate * rate;

  const bool in_all = excess_of_pairs(keys, sorted.sets, agreement) > least_excess;
  std::vector<EqualRows> rest = sorted.sets;
  const std::size_t common =
      std::erase_if(rest, [&](const auto& set) { return is_common(set, rows); });
  if (common == 0 || rest.size() < least_sets) return in_all;
  return excess_of_pairs(keys, rest, agreement) >
         (in_all ? least_excess : std::max(least_excess, 4.0));
}

/// Copies can hide among chance repeats. Where every row of a class was copied m times, m divides
/// each of its counts, and the equal rows are joined m at a time. Returns how many were joined.
std::size_t join_multiples(const SortedRows& sorted, RowSets& sets) {
  std::map<std::int32_t, std::pair<std::size_t, std::size_t>>
      divisors;  // Each has its number of counts.
  for (const EqualRows& set : sorted.sets) {
    for (const Rows alike : sorted.by_outcome(set)) {
      auto& [divisor, counts] = divisors[sorted.outcomes[alike[0]]];
      divisor = std::gcd(divisor, alike.size());
      ++counts;
    }
  }
  std::size_t joined = 0;
  for (const EqualRows& set : sorted.sets) {
    for (const Rows alike : sorted.by_outcome(set)) {
      const auto [divisor, counts] = divisors[sorted.outcomes[alike[0]]];
      // By chance, m divides k counts once in m^k times.
      if (std::pow(divisor, counts) < 1e4) continue;
      for (const Rows copies : std::views::chunk(alike, divisor)) sets.join(copies);
      joined += alike.size() - alike.size() / divisor;
    }
  }
  return joined;
}

/// Joins each set, except for a few common ones with mixed outcomes. Returns how many rows it
/// joined.
std::size_t join_copies(const SortedRows& sorted, RowSets& sets) {
  const auto is_natural = [&](const EqualRows& set) {
    return is_common(set, sorted.order.size()) && set.agreeing_pairs < 0.9 * set.pairs();
  };
  const auto is_large = [](const EqualRows& set) { return set.rows.size() >= 25; };
  const bool all_are_large =
      2 * std::ranges::count_if(sorted.sets, is_large) > std::ssize(sorted.sets);
  std::size_t joined = 0;
  for (const EqualRows& set : sorted.sets) {
    if (set.rows.size() == 1 || (!all_are_large && is_natural(set))) continue;
    sets.join(set.rows);
    joined += set.rows.size() - 1;
  }
  return joined;
}

/// Marks the columns that could tell a row's copies apart, as a stamp or a one-off note does: those
/// that mostly differ and are no measurement. Returns nothing unless some rows agree on the others,
/// and then on their label too.
std::vector<bool> stamp_columns(const Table& table, std::span<const std::int32_t> outcomes,
                                ThreadPool& pool) {
  const std::vector<std::uint32_t> some = rows_to_find_twins(table);
  const auto variety = [](Rows rows, const auto& key_of) {
    auto keys = std::ranges::to<std::vector>(std::views::transform(rows, key_of));
    std::ranges::sort(keys);
    return 1 - ratio(std::ranges::unique(keys).size(), rows.size());
  };
  const Rows first = Rows(some).first(std::min(some.size(), 100UZ));
  std::vector<bool> stamps(table.columns.size());
  for (std::size_t j = 0; j < stamps.size(); ++j) {
    const bool is_number = j < table.numbers.columns;
    const auto has_fraction = [&](std::uint32_t row) {
      return std::fmod(table.number(row, j), 1) != 0;
    };
    if (is_number && std::ranges::any_of(first, has_fraction)) continue;
    const auto cell = [&](std::uint32_t row) { return RowKeys(table).of_cell(row, j); };
    const double least = is_number ? 0.9 : 0.1;
    stamps[j] = variety(first, cell) > least && variety(some, cell) > least;
  }
  if (!std::ranges::contains(stamps, true) || !std::ranges::contains(stamps, false)) return {};
  const RowKeys others(table, stamps);
  const SortedRows alike(some, others.of_rows(some, pool), outcomes);
  const std::size_t twins = some.size() - alike.sets.size();
  const auto disagrees = [](const EqualRows& set) { return set.agreeing_pairs < set.pairs(); };
  const auto repeated =
      std::ranges::count_if(alike.sets, [](const EqualRows& set) { return set.size > 1; });
  return twins >= 15 && 20 * std::ranges::count_if(alike.sets, disagrees) <= repeated
             ? stamps
             : std::vector<bool>();
}

bool has_equal(std::vector<std::uint64_t> keys) {
  std::ranges::sort(keys);
  return std::ranges::adjacent_find(keys) != keys.end();
}

bool were_copies(const Table& table, const SortedRows& sorted) {
  const auto firsts =
      sorted.sets | std::views::transform([](const auto& set) { return set.rows[0]; });
  return !first_release::repeat_by_chance(table, std::ranges::to<std::vector>(firsts),
                                          sorted.order.size());
}

}  // namespace

Clusters::Clusters(const Examples& examples, Rows rows, ThreadPool& pool, Rules rules)
    : of_row(examples.rows()), copies(examples.copies) {
  const Table& table = examples.table;
  const std::vector<std::int32_t> outcomes = outcomes_of(examples);
  const auto sorted_by = [&](const auto& key_of) {
    const std::vector<std::uint64_t> keys(std::from_range, std::views::transform(rows, key_of));
    return SortedRows(rows, keys, outcomes);
  };
  RowSets sets(examples.rows());
  const auto join_all = [&](const SortedRows& sorted) {
    for (const EqualRows& set : sorted.sets) sets.join(set.rows);
  };
  if (rules == Rules::first_release) {
    const SortedRows sorted =
        sorted_by([&](std::size_t row) { return hash_features(table, row).first; });
    if (were_copies(table, sorted)) join_all(sorted);
  } else {
    const RowKeys keys(table);
    const std::vector<std::uint64_t> of_rows = keys.of_rows(rows, pool);
    equal_rows_are_copies = true;
    if (has_equal(of_rows)) {
      const SortedRows sorted(rows, of_rows, outcomes);
      equal_rows_are_copies = are_copies(keys, sorted);
      duplicates = equal_rows_are_copies ? join_copies(sorted, sets) : join_multiples(sorted, sets);
    }
    if (std::vector<bool> stamps = stamp_columns(table, outcomes, pool); !stamps.empty()) {
      const RowKeys others(table, std::move(stamps));
      const SortedRows alike(rows, others.of_rows(rows, pool), outcomes);
      const bool has_many = 10 * (rows.size() - alike.sets.size()) >= rows.size() + 10 * duplicates;
      if (has_many && are_copies(others, alike, 20)) duplicates = join_copies(alike, sets);
    }
  }
  const auto number_clusters = [&] {
    if (!examples.groups.empty())
      join_all(sorted_by([&](std::size_t row) { return examples.groups[row]; }));
    if (copies > 1) join_all(sorted_by([&](std::size_t row) { return row / copies; }));
    sizes.clear();
    for (const std::uint32_t row : rows) {
      const std::uint32_t first = sets.first_of(row);
      if (first == row) sizes.push_back(0);
      of_row[row] = first == row ? sizes.size() - 1 : of_row[first];
      ++sizes[of_row[row]];
    }
  };
  number_clusters();
  // Equal rows in different groups can chain most of the groups together. The groups then decide.
  if (examples.groups.empty() || duplicates == 0 || std::ranges::max(sizes) <= rows.size() * 9 / 10)
    return;
  sets = RowSets(examples.rows());
  duplicates = 0;
  number_clusters();
}

}  // namespace polytome
