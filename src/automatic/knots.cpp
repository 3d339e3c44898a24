#include "automatic/knots.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <queue>

#include "backend/cpu/gather.hpp"
#include "base/arithmetic.hpp"
#include "base/random.hpp"
#include "data/labels.hpp"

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

/// Cuts sorted values into cells that do not split equal ones, and returns where each cell ends.
std::vector<std::size_t> cut_into_cells(std::span<const float> sorted) {
  std::size_t distinct = 1;
  for (std::size_t i = 1; i < sorted.size(); ++i) distinct += sorted[i] != sorted[i - 1] ? 1 : 0;
  const std::size_t least_rows =
      distinct <= most_cells ? 1 : divide_up(sorted.size(), most_cells - 1);
  std::vector<std::size_t> ends;
  for (std::size_t first = 0; first < sorted.size(); first = ends.back()) {
    const float last = sorted[std::min(first + least_rows, sorted.size()) - 1];
    ends.push_back(std::ranges::upper_bound(sorted, last) - sorted.begin());
  }
  return ends;
}

/// Returns the cells after which the classes' rates jump, clearest first. The labels are in the
/// order of the sorted values.
std::vector<std::size_t> find_jumps(std::span<const std::size_t> cell_ends,
                                    std::span<const std::int32_t> labels, Eigen::Index classes,
                                    std::size_t most) {
  const Eigen::Index cells = std::ssize(cell_ends);
  Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(cells + 1, classes);
  std::size_t i = 0;
  for (Eigen::Index cell = 0; cell < cells; ++cell) {
    sums.row(cell + 1) = sums.row(cell);
    for (; i < cell_ends[cell]; ++i) ++sums(cell + 1, labels[i]);
  }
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

}  // namespace

KnotPlacer::KnotPlacer(const Prepared& prepared, const Plan& plan)
    : prepared_(prepared), plan_(plan) {
  if (std::ranges::none_of(plan.recipes, [](const Recipe& r) { return r.segments + r.steps > 0; }))
    return;
  const std::vector<std::uint32_t>& rows = prepared.training.rows;
  const std::size_t count =
      std::min(rows.size(), std::clamp<std::size_t>(4'000'000 / plan.inputs, 1'000, 50'000));
  for (std::size_t i = 0; i < count; ++i) sample_.push_back(rows[i * rows.size() / count]);
  std::vector<float> values(count * plan.inputs);
  cpu::scaled_features(prepared.training.dataset(0), sample_, values);

  const auto matrix = Eigen::ArrayXXf::Map(values.data(), static_cast<Eigen::Index>(plan.inputs),
                                           std::ssize(sample_));
  Eigen::ArrayXf lows = matrix.col(0);
  Eigen::ArrayXf highs = lows;
  for (const auto& row : matrix.colwise()) {
    lows = lows.min(row);
    highs = highs.max(row);
  }
  // A value that lies between an input's extremes is above 0 here.
  Eigen::ArrayXf inside = Eigen::ArrayXf::Zero(lows.size());
  for (const auto& row : matrix.colwise()) inside = inside.max((row - lows).min(highs - row));

  sorted_.resize(plan.inputs);
  prepared.run.pool.run(plan.inputs, [&](std::size_t input, std::size_t /*worker*/) {
    if (inside[static_cast<Eigen::Index>(input)] == 0) return;
    std::vector<std::pair<float, std::uint32_t>> column(count);
    for (std::uint32_t i = 0; i < count; ++i) column[i] = {values[i * plan.inputs + input], i};
    std::ranges::sort(column, {}, [](const auto& entry) { return entry.first; });
    sorted_[input] = std::move(column);
  });
}

FirstEmbedding KnotPlacer::place(const Recipe& recipe, const Fold& fold, std::uint64_t seed) const {
  FirstEmbedding first{{.squash = true}, std::vector<float>(plan_.inputs, 1), plan_.energy};
  if (recipe.segments + recipe.steps == 0) return first;
  const Examples& examples = prepared_.examples();
  const bool finds_jumps =
      recipe.steps > 0 && examples.task != Task::multilabel && examples.classes.size() <= 100;
  std::vector<std::int32_t> label_at(sample_.size(), no_label);  // Held-out rows have none.
  for (std::size_t i = 0; i < sample_.size(); ++i) {
    if (std::ranges::binary_search(fold.training, sample_[i]))
      label_at[i] = finds_jumps ? examples.class_of(sample_[i]) : 0;
  }
  const auto& [offsets, factors] = fold.encoding->scaling;
  Embedding& embedding = first.embedding;
  Random random(seed, Stream::knots);
  std::vector<float> values;
  std::vector<std::int32_t> labels;
  for (std::uint32_t input = 0; input < sorted_.size(); ++input) {
    values.clear();
    labels.clear();
    for (const auto& [value, i] : sorted_[input]) {
      if (label_at[i] == no_label) continue;
      values.push_back(factors.empty() ? value : (value - offsets[input]) * factors[input]);
      labels.push_back(label_at[i]);
    }
    if (values.empty()) continue;
    const auto add = [&](float from, float to) {
      if (!(to - from > 1e-6F * std::max(1.0F, std::abs(from)))) return;
      embedding.sources.push_back(input);
      embedding.centers.push_back(from + (to - from) / 2);
      embedding.slopes.push_back(2 / (to - from));
    };
    // Each member's knots are shifted by a random part of a segment, so that the ensemble is
    // smooth.
    const double shift = random.uniform() - 0.5;
    float from = values[0];
    for (std::size_t k = 1; k <= recipe.segments; ++k) {
      const double rank =
          k == recipe.segments ? 1 : ratio(static_cast<double>(k) + shift, recipe.segments);
      const float to = values[std::lround(rank * static_cast<double>(values.size() - 1))];
      add(std::exchange(from, to), to);
    }
    if (finds_jumps) {
      const std::vector<std::size_t> ends = cut_into_cells(values);
      for (const std::size_t cell :
           find_jumps(ends, labels, std::ssize(examples.classes), recipe.steps))
        add(values[ends[cell] - 1], values[ends[cell]]);
    }
    const std::size_t added = plan_.inputs + embedding.sources.size() - first.gains.size();
    if (added == 0) continue;
    first.gains.resize(first.gains.size() + added, static_cast<float>(1 / std::sqrt(added)));
    ++first.energy;
  }
  return first;
}

}  // namespace polytome
