#include "automatic/knots.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <queue>

#include "backend/cpu/second_moments.hpp"
#include "base/arithmetic.hpp"
#include "base/random.hpp"

namespace polytome {
namespace {

constexpr std::size_t most_cells = 256;

struct Jump {
  double evidence = 0;
  Eigen::Index first = 0;  // The cells from `first` to before `end` are cut before `at`.
  Eigen::Index at = 0;
  Eigen::Index end = 0;

  bool operator<(const Jump& other) const {
    return std::pair(evidence, at) < std::pair(other.evidence, other.at);
  }
};

/// `sums` is [cell + 1][class], cumulative. The evidence is the likelihood-ratio statistic of the
/// cut, less what chance and a search over the cells would give.
Jump best_jump(const Eigen::ArrayXXd& sums, Eigen::Index first, Eigen::Index end) {
  const auto fit = [&](Eigen::Index from, Eigen::Index to) {
    double total = 0;
    double sum = 0;
    for (Eigen::Index k = 0; k < sums.cols(); ++k) {
      const double count = sums(to, k) - sums(from, k);
      total += count;
      if (count > 0) sum += count * std::log(count);
    }
    return total > 0 ? 2 * (sum - total * std::log(total)) : 0;
  };
  const auto present = static_cast<double>((sums.row(end) > sums.row(first)).count());
  const double chance = fit(first, end) + 2 * present + 2 * std::log(end - first) + 2;
  Jump best{.first = first, .end = end};
  for (Eigen::Index at = first + 1; at < end; ++at) {
    if (const double evidence = fit(first, at) + fit(at, end) - chance; evidence > best.evidence) {
      best = {evidence, first, at, end};
    }
  }
  return best;
}

}  // namespace

KnotPlacer::KnotPlacer(const Prepared& prepared, const Plan& plan)
    : prepared_(prepared), plan_(plan) {
  if (std::ranges::none_of(plan.recipes, [](const Recipe& r) { return r.ramps + r.steps > 0; }))
    return;
  const std::vector<std::uint32_t>& rows = prepared.training.rows;
  const std::size_t count =
      std::min(rows.size(), std::clamp<std::size_t>(4'000'000 / plan.inputs, 1'000, 50'000));
  for (std::size_t i = 0; i < count; ++i) sample_.push_back(rows[i * rows.size() / count]);
  std::vector<float> values(count * plan.inputs);
  cpu::scaled_features(prepared.training.dataset(0), sample_, values);

  columns_.resize(plan.inputs);
  prepared.run.pool.run(plan.inputs, [&](std::size_t input, std::size_t /*worker*/) {
    std::vector<float> column(count);
    for (std::size_t i = 0; i < count; ++i) column[i] = values[i * plan.inputs + input];
    const auto [low, high] = std::ranges::minmax(column);
    if (std::ranges::all_of(column,
                            [&, low = low, high = high](float x) { return x == low || x == high; }))
      return;
    columns_[input] = cut(column);
    columns_[input].input = input;
  });
  std::erase_if(columns_, [](const Column& column) { return column.cells.empty(); });
}

KnotPlacer::Column KnotPlacer::cut(std::span<const float> values) {
  std::vector<float> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  std::size_t distinct = 1;
  for (std::size_t i = 1; i < sorted.size(); ++i) distinct += sorted[i] != sorted[i - 1] ? 1 : 0;
  Column column;
  const std::size_t least_rows =
      distinct <= most_cells ? 1 : divide_up(sorted.size(), most_cells - 1);
  for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
    end =
        std::ranges::upper_bound(sorted, sorted[std::min(first + least_rows, sorted.size()) - 1]) -
        sorted.begin();
    column.lows.push_back(sorted[first]);
    column.highs.push_back(sorted[end - 1]);
    column.ranks.push_back(ratio(end, sorted.size()));
  }
  for (const float value : values)
    column.cells.push_back(std::ranges::lower_bound(column.highs, value) - column.highs.begin());
  return column;
}

std::vector<std::size_t> KnotPlacer::find_jumps(const Column& column,
                                                std::span<const std::uint32_t> places,
                                                std::size_t most) const {
  const Examples& examples = prepared_.examples();
  if (most == 0 || examples.task == Task::multilabel || examples.classes.size() > 100) return {};
  const Eigen::Index cells = std::ssize(column.highs);
  Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(cells + 1, std::ssize(examples.classes));
  for (const std::uint32_t i : places) ++sums(column.cells[i] + 1, examples.class_of(sample_[i]));
  for (Eigen::Index cell = 0; cell < cells; ++cell) sums.row(cell + 1) += sums.row(cell);
  std::priority_queue<Jump> open;
  std::vector<std::size_t> jumps;
  for (open.push(best_jump(sums, 0, cells)); jumps.size() < most && open.top().evidence > 0;) {
    const Jump jump = open.top();
    open.pop();
    jumps.push_back(jump.at - 1);
    open.push(best_jump(sums, jump.first, jump.at));
    open.push(best_jump(sums, jump.at, jump.end));
  }
  return jumps;
}

FirstEmbedding KnotPlacer::place(const Recipe& recipe, Rows training, std::uint64_t seed) const {
  FirstEmbedding first{{.squash = true}, std::vector<float>(plan_.inputs, 1), plan_.energy};
  if (recipe.ramps + recipe.steps == 0) return first;
  std::vector<std::uint32_t> places;  // in the sample
  for (std::uint32_t i = 0; i < sample_.size(); ++i) {
    if (std::ranges::binary_search(training, sample_[i])) places.push_back(i);
  }
  Embedding& embedding = first.embedding;
  Random random(seed, Stream::ramps);
  for (const Column& column : columns_) {
    const auto add = [&](float from, float to) {
      if (!(to - from > 1e-6F * std::max(1.0F, std::abs(from)))) return;
      embedding.sources.push_back(column.input);
      embedding.centers.push_back(from + (to - from) / 2);
      embedding.slopes.push_back(2 / (to - from));
    };
    // Each member's knots are shifted by a random share of a ramp, so that the ensemble is smooth.
    const double shift = random.uniform() - 0.5;
    float from = column.lows[0];
    for (std::size_t k = 1; k <= recipe.ramps; ++k) {
      const double rank =
          k == recipe.ramps ? 1 : ratio(static_cast<double>(k) + shift, recipe.ramps);
      const float to =
          column.highs[std::ranges::lower_bound(column.ranks, rank) - column.ranks.begin()];
      add(std::exchange(from, to), to);
    }
    for (const std::size_t cell : find_jumps(column, places, recipe.steps))
      add(column.highs[cell], column.lows[cell + 1]);
    const std::size_t added = plan_.inputs + embedding.sources.size() - first.gains.size();
    if (added == 0) continue;
    first.gains.resize(first.gains.size() + added, static_cast<float>(1 / std::sqrt(added)));
    ++first.energy;
  }
  return first;
}

}  // namespace polytome
