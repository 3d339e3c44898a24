#include "polytome/evaluate.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "data/gathered_targets.hpp"
#include "model/chunk_predictor.hpp"
#include "model/metrics.hpp"

namespace polytome {
namespace {

Evaluation finish(Metrics& metrics, const Model& model, const std::vector<std::string>& names,
                  const std::string& source) {
  Evaluation result = metrics.finish(names);
  if (result.rows == 0) fail("{} has no labelled rows", source);
  const auto known = std::span(result.per_class).first(model.classes().size());
  if (names.size() > known.size() &&
      std::ranges::max(known, {}, &ClassScores::support).support == 0) {
    refuse_foreign_labels(source, std::span(names).subspan(known.size()), model.classes());
  }
  return result;
}

Evaluation evaluate_file(const Model& model, const std::filesystem::path& path,
                         const EvaluateOptions& options, const Notes& notes) {
  const ModelParts& parts = model.parts();
  const auto reader = open_for_model({&path, 1}, parts, options.read);
  const Header& header = reader->header();
  const bool several = find_columns(header, options.target).size() > 1;
  const auto separator = label_separator(header, &parts, options.label_separator, several);
  const Columns columns =
      match_columns(header, parts, options.target, std::nullopt, separator.has_value(), notes);
  ChunkPredictor predictor(model, *reader, columns.features, options.read, options.threads);
  TargetParser parser(header, columns, predictor.selection(), parts.classes,
                      parts.schema.missing_labels);
  Metrics metrics(model);
  const std::size_t classes = parts.classes.size();
  std::vector<std::int32_t> labels;
  std::vector<float> indicators;
  SparseRows lists;
  const auto count = [&](const Chunk& chunk, const Predictions& predictions,
                         std::size_t /*worker*/) {
    if (model.task() != Task::multilabel) {
      labels.resize(chunk.rows);
      parser.labels(chunk, labels.data());
      return metrics.add(predictions, labels);
    }
    indicators.resize(chunk.rows * classes);
    if (separator) {
      lists.clear();
      parser.lists(chunk, *separator, lists);
      spread_lists(lists.view(classes), classes, indicators.data());
    } else {
      parser.indicators(chunk, indicators.data());
    }
    metrics.add(predictions, indicators);
  };
  predictor.run(metrics.wanted(), {}, count, notes);
  if (separator && parser.names().size() > classes) {
    notes.warn("{} has labels that training never saw, which the scores leave out: {}",
               header.source, quote_some(std::span(parser.names()).subspan(classes)));
  }
  return finish(metrics, model, parser.names(), header.source);
}

Evaluation evaluate_arrays(const Model& model, const Arrays& arrays,
                           const EvaluateOptions& options) {
  Metrics metrics(model);
  Examples examples;
  Predictions predictions;
  if (arrays.frame) {
    predictions =
        predict_frame(model, *arrays.frame, metrics.wanted(), options.threads, options.on_warning);
    examples.table = {.source = "the data", .rows = predictions.rows};
  } else {
    take_matrix(arrays, &model.parts(), examples);
    const Outputs outputs = make_room(model, metrics.wanted(), examples.rows(), predictions);
    is_given(arrays.sparse) ? model.run(arrays.sparse, outputs, options.threads)
                            : model.run(arrays.features, outputs, options.threads);
  }
  take_targets(arrays, &model.parts(), examples);
  if (model.task() == Task::multilabel) {
    metrics.add(predictions, examples.targets);
  } else {
    std::vector<std::int32_t> labels;
    for (std::size_t row = 0; row < examples.rows(); ++row) {
      labels.push_back(examples.is_labelled(row) ? examples.class_of(row) : no_label);
    }
    metrics.add(predictions, labels);
  }
  return finish(metrics, model, examples.classes, examples.source());
}

}  // namespace

Evaluation evaluate(const Model& model, const Data& data, const EvaluateOptions& options) {
  if (const auto* path = std::get_if<std::filesystem::path>(&data)) {
    return evaluate_file(model, *path, options, {.on_warning = options.on_warning});
  }
  if (!options.target.empty()) fail<UsageError>("`target` applies only to data in a file");
  return evaluate_arrays(model, std::get<Arrays>(data), options);
}

}  // namespace polytome
