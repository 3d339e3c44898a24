#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/limits.hpp"
#include "base/text_table.hpp"
#include "evaluate/column_swap.hpp"
#include "evaluate/metrics.hpp"
#include "evaluate/row_sample.hpp"
#include "model/chunk_predictor.hpp"
#include "model/json.hpp"

namespace polytome {
namespace {

constexpr Wanted for_scoring{.logits = true, .log_probabilities = true, .decisions = true};

/// Returns one row's loss and error or, for multi-label, their means over its known labels.
std::pair<double, double> faults_of(const Truth& truth, std::size_t row, std::size_t classes,
                                    const Predictions& predictions, std::size_t index) {
  if (!truth.labels.empty()) {
    const std::int32_t label = truth.labels[row];
    return {-predictions.log_probabilities[index * classes + label],
            predictions.decisions[index] == label ? 0 : 1};
  }
  double loss = 0;
  std::size_t wrong = 0;
  std::size_t known = 0;
  for (std::size_t j = 0, i = index * classes; j < classes; ++j, ++i) {
    const float target = truth.indicators[row * classes + j];
    if (std::isnan(target)) continue;
    ++known;
    loss += label_loss(predictions, i, target);
    wrong += (target > 0.5F) == (predictions.decisions[i] != 0) ? 0 : 1;
  }
  return {ratio(loss, known), ratio(wrong, known)};
}

void most_important_first(std::vector<Importance>& columns) {
  std::ranges::stable_sort(columns, std::greater(), &Importance::log_loss);
}

}  // namespace

std::vector<Importance> importance_in(const Model& model, const RowSample& sample,
                                      std::size_t most_predictions, std::size_t threads) {
  const std::size_t features = model.feature_count();
  const std::size_t classes = model.classes().size();
  const InputRows& rows = sample.inputs();
  Inputs inputs = rows.view();
  // A swap costs a prediction for each feature in which its two rows differ.
  const std::size_t entries = is_given(inputs.sparse)
                                  ? 2 * inputs.sparse.starts[sample.size()] / sample.size() + 1
                                  : features;
  const std::size_t swaps =
      std::clamp<std::size_t>(most_predictions / std::min(entries, features), 32, 10'000);
  const std::size_t count = inputs.dense.rows = inputs.sparse.rows = std::min(swaps, sample.size());
  Predictions actual;
  model.state().predictor.run(inputs, make_room(model, for_scoring, count, actual), threads);

  // As the rows are in random order, each rotation of them is a random permutation.
  const std::size_t rotations = std::min(swaps / count, count - 1);
  ThreadPool pool(threads);
  std::vector<std::vector<std::array<double, 3>>> shards(8);  // Σ loss, Σ loss², Σ error
  pool.run(shards.size(), [&](std::size_t shard, std::size_t /*worker*/) {
    shards[shard].resize(features);
    const ColumnSwap::Visitor add = [&](std::size_t r, std::size_t feature,
                                        const Predictions& swapped, std::size_t index) {
      const auto [loss, error] = faults_of(sample.truth(), r, classes, swapped, index);
      const auto [own_loss, own_error] = faults_of(sample.truth(), r, classes, actual, r);
      auto& sums = shards[shard][feature];
      sums = {sums[0] + loss - own_loss, sums[1] + std::pow(loss - own_loss, 2),
              sums[2] + error - own_error};
    };
    ColumnSwap swap(model, for_scoring);
    for (std::size_t r = shard; r < count; r += shards.size()) {
      for (std::size_t turn = 1; turn <= rotations; ++turn)
        swap.swap(rows, r, rows, (r + turn) % count, add);
    }
    swap.flush(add);
  });
  std::vector<Importance> columns;
  for (std::size_t j = 0; j < features; ++j) {
    std::array<double, 3> means{};
    for (const auto& shard : shards) {
      for (std::size_t k = 0; k < means.size(); ++k)
        means.at(k) += ratio(shard[j].at(k), count * rotations);
    }
    const double variance = std::max(means[1] - means[0] * means[0], 0.0);
    columns.push_back({feature_name(model.parts().schema, j), means[0],
                       std::sqrt(ratio(variance, count)), means[2]});
  }
  return columns;
}

std::vector<Importance> permutation_importance(const Model& model, const Data& data,
                                               const EvaluateOptions& options) {
  require_columns(model);
  const std::size_t features = model.feature_count();
  if (features > limits::columns)
    fail("importance is found for at most {} features", with_commas(limits::columns));
  RowSample sample(model);
  const ScoredData scored =
      score_rows(model, data, options, {}, [&](const ScoredRows& rows) { sample.add(rows); });
  sample.settle();
  if (sample.size() < 2) fail("{} needs at least two rows with the model's labels", scored.source);
  const std::size_t dense_features = model.parts().encoder.sparse ? 0 : features;
  return importance_in(model, sample, std::max<std::size_t>(1'000'000, 500 * dense_features),
                       options.threads);
}

Json json_of(const Importance& column) {
  return {{"column", column.column},
          {"log_loss", column.log_loss},
          {"standard_error", column.standard_error},
          {"accuracy", column.accuracy}};
}

std::string importance_to_text(std::vector<Importance> columns) {
  constexpr std::size_t most = 50;
  most_important_first(columns);
  std::vector<Line> lines{
      {"Shuffled column", "Rise in log loss", "Standard error", "Fall in accuracy"}};
  for (const Importance& column : std::span(columns).first(std::min(columns.size(), most))) {
    lines.push_back({printable(column.column)});
    for (const double value : {column.log_loss, column.standard_error, column.accuracy})
      lines.back().push_back(fmt::format("{:.4f}", value));
  }
  return table_of(lines) + (columns.size() > most ? fmt::format("The JSON form has {} more.\n",
                                                                with_commas(columns.size() - most))
                                                  : "");
}

std::string importance_to_json(std::vector<Importance> columns) {
  most_important_first(columns);
  Json json = Json::array();
  for (const Importance& column : columns) json.push_back(json_of(column));
  return json.dump() + '\n';
}

}  // namespace polytome
