#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "evaluate/column_swap.hpp"
#include "load/load.hpp"
#include "model/chunk_predictor.hpp"

namespace polytome {
namespace {

/// Returns ln(p / (1 − p)) for one class or label.
double log_odds(Task task, std::span<const float> logits, std::size_t chosen) {
  if (task == Task::binary) return chosen == 1 ? logits[0] : -logits[0];
  if (task == Task::multilabel) return logits[chosen];
  double largest = -INFINITY;
  double sum = 0;
  for (std::size_t j = 0; j < logits.size(); ++j)
    largest = j == chosen ? largest : std::max<double>(largest, logits[j]);
  for (std::size_t j = 0; j < logits.size(); ++j)
    sum += j == chosen ? 0 : std::exp(logits[j] - largest);
  return logits[chosen] - largest - std::log(sum);
}

}  // namespace

void explain_cells(const Model& model, ColumnSwap& swap, const Cells& cells, CellSource source,
                   std::size_t count, Reasons& reasons) {
  source.remarks = nullptr;  // Prediction has already reported these cells' problems.
  InputRows rows(model);
  rows.append(cells, source);
  Predictions actual;
  model.state().predictor.run(
      rows.view(), make_room(model, {.logits = true, .decisions = true}, cells.rows, actual), 1);
  const auto logits_of = [&](const Predictions& predictions, std::size_t index) {
    return std::span(predictions.logits).subspan(index * model.logit_count(), model.logit_count());
  };
  reasons.features.assign(cells.rows * count, -1);
  reasons.effects.assign(cells.rows * count, 0);
  const ColumnSwap::Visitor rank = [&](std::size_t r, std::size_t feature,
                                       const Predictions& swapped, std::size_t index) {
    const std::span<const float> logits = logits_of(actual, r);
    const std::size_t chosen = model.task() == Task::multilabel
                                   ? std::ranges::max_element(logits) - logits.begin()
                                   : actual.decisions[r];
    auto effect = static_cast<float>(log_odds(model.task(), logits, chosen) -
                                     log_odds(model.task(), logits_of(swapped, index), chosen));
    auto inserted = static_cast<std::int32_t>(feature);
    for (std::size_t i = r * count; i < (r + 1) * count; ++i) {
      if (std::abs(effect) <= std::abs(reasons.effects[i])) continue;
      std::swap(effect, reasons.effects[i]);
      std::swap(inserted, reasons.features[i]);
    }
  };
  for (std::size_t r = 0; r < cells.rows; ++r) swap.swap(rows, r, swap.typical(), 0, rank);
  swap.flush(rank);
}

Reasons explain(const Model& model, const Arrays& rows, std::size_t count, std::size_t threads) {
  if (count == 0 || count > model.feature_count())
    fail<UsageError>("`explain` takes from 1 to the model's {} features, not {}",
                     model.feature_count(), count);
  ThreadPool pool(threads);
  const Table table = load_features(rows, model.parts(), pool).table;
  const auto date_orders = table.date_orders();
  Reasons all{std::vector<std::int32_t>(table.rows * count),
              std::vector<float>(table.rows * count)};
  std::vector<std::optional<ColumnSwap>> swaps(pool.size());
  constexpr std::size_t piece = 64;
  pool.run(divide_up(table.rows, piece), [&](std::size_t task, std::size_t worker) {
    if (!swaps[worker]) swaps[worker].emplace(model, Wanted{.logits = true});
    std::vector<std::string_view> views;
    Reasons some;
    const std::size_t first = task * piece;
    explain_cells(model, *swaps[worker],
                  table.cells(first, std::min(piece, table.rows - first), views),
                  {table.source, date_orders}, count, some);
    std::ranges::copy(some.features, &all.features[first * count]);
    std::ranges::copy(some.effects, &all.effects[first * count]);
  });
  return all;
}

}  // namespace polytome
