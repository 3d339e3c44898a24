#include "polytome/evaluate.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "data/examples.hpp"
#include "data/targets.hpp"
#include "model/metrics.hpp"
#include "readers/reader.hpp"

namespace polytome {
namespace {

Evaluation require_rows(Evaluation evaluation, const std::string& source) {
  if (evaluation.rows == 0) fail("{} has no labelled rows", source);
  return evaluation;
}

Evaluation evaluate_file(const Model& model, const std::filesystem::path& path,
                         const EvaluateOptions& options) {
  const auto reader = open_reader(path);
  const Header& header = reader->header();
  const Columns columns = match_columns(header, model.parts(), options.target, std::nullopt);
  TargetParser parser(header, columns, model.classes());
  Metrics metrics(model);
  Team team(options.threads);
  std::vector<Predictions> predictions(team.size());
  std::vector<std::int32_t> labels;
  std::vector<float> indicators;
  const auto predict = [&](const Chunk& chunk, std::size_t worker) {
    predictions[worker].compute(model, chunk.numbers, 1);
  };
  const auto count = [&](const Chunk& chunk, std::size_t worker) {
    if (model.task() == Task::multilabel) {
      indicators.resize(chunk.rows * columns.targets.size());
      parser.indicators(chunk, indicators.data());
      metrics.add(predictions[worker], indicators);
    } else {
      labels.resize(chunk.rows);
      parser.labels(chunk, labels.data());
      metrics.add(predictions[worker], labels);
    }
  };
  read_chunks(*reader, columns.selection(), team, predict, count);
  return require_rows(metrics.finish(parser.names()), header.source);
}

Evaluation evaluate_arrays(const Model& model, const Arrays& arrays, std::size_t threads) {
  const Examples examples = examples_of(arrays, &model.parts());
  Predictions predictions;
  predictions.compute(model, examples.features, threads);
  Metrics metrics(model);
  if (model.task() == Task::multilabel) {
    metrics.add(predictions, examples.targets);
  } else {
    std::vector<std::int32_t> labels;
    for (std::size_t row = 0; row < examples.features.rows; ++row) {
      labels.push_back(examples.is_labelled(row) ? examples.class_of(row) : no_label);
    }
    metrics.add(predictions, labels);
  }
  return require_rows(metrics.finish(examples.classes), examples.source);
}

}  // namespace

Evaluation evaluate(const Model& model, const Data& data, const EvaluateOptions& options) {
  if (const auto* path = std::get_if<std::filesystem::path>(&data)) {
    return evaluate_file(model, *path, options);
  }
  if (!options.target.empty()) fail<UsageError>("`target` applies only to data in a file");
  return evaluate_arrays(model, std::get<Arrays>(data), options.threads);
}

}  // namespace polytome
