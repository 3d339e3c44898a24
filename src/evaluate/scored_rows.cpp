#include "evaluate/scored_rows.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "load/gathered_targets.hpp"
#include "load/load.hpp"
#include "model/chunk_predictor.hpp"
#include "model/state.hpp"

namespace polytome {
namespace {

using ScoredVisitor = std::function<void(const ScoredRows&)>;

ScoredData score_file(const Model& model, const Data& data, const EvaluateOptions& options,
                      Wanted wanted, const ScoredVisitor& visit) {
  const Notes notes{.on_warning = options.on_warning};
  const ModelParts& parts = model.parts();
  const auto reader = open_for_model(data, parts, options.read, model.device());
  const Header& header = reader->header();
  const bool several = find_columns(header, options.target).size() > 1;
  const auto separator = label_separator(header, &parts, options.label_separator, several);
  const Columns columns =
      match_columns(header, parts, options.target, std::nullopt, separator.has_value(), notes);
  ChunkPredictor predictor(model, *reader, columns.features, options.read, options.threads);
  TruthReader truths(header, columns, predictor.selection(), parts, separator);
  const TargetParser& parser = truths.parser();
  const std::size_t classes = parts.classes.size();
  std::size_t done = 0;
  const auto commit = [&](const Chunk& chunk, const Predictions& predictions,
                          std::size_t /*worker*/) {
    visit({chunk, predictor.features().source(), predictions, truths.read(chunk), reader.get(),
           done});
    done += chunk.rows;
  };
  predictor.run(wanted, {}, commit, notes);
  if (separator && parser.names().size() > classes) {
    notes.warn("{} has labels that training never saw, which the scores leave out: {}",
               header.source, quote_some(std::span(parser.names()).subspan(classes)));
  }
  return {header.source, parser.names()};
}

/// Presents the targets of arrays as a Truth, whichever form they were given in.
class ArrayTruth {
 public:
  ArrayTruth(const Model& model, const Arrays& arrays, std::size_t rows) {
    if (rows == 0) fail("the data has no labelled rows");
    examples_.table.source = "the data";
    examples_.table.rows = rows;
    take_targets(arrays, &model.parts(), examples_);
    for (std::size_t row = 0; row < rows && model.task() != Task::multilabel; ++row) {
      labels_.push_back(examples_.is_labelled(row) ? examples_.class_of(row) : no_label);
    }
  }

  [[nodiscard]] Truth some(std::size_t first, std::size_t rows) const {
    if (!labels_.empty()) return {.labels = std::span(labels_).subspan(first, rows)};
    const std::size_t width = examples_.outputs();
    return {.indicators = examples_.targets.subspan(first * width, rows * width)};
  }
  [[nodiscard]] ScoredData data() const { return {examples_.source(), examples_.classes}; }

 private:
  Examples examples_;
  std::vector<std::int32_t> labels_;
};

ScoredData score_frame(const Model& model, const Arrays& arrays, const EvaluateOptions& options,
                       Wanted wanted, const ScoredVisitor& visit) {
  const Notes notes{.on_warning = options.on_warning};
  // A stream's length is known only at its end.
  const std::size_t rows =
      arrays.labels.size() +
      (arrays.distributions.size() + arrays.indicators.size()) / model.logit_count();
  const ArrayTruth truth(model, arrays, rows);
  const auto reader = open_for_model(*arrays.frame, model.parts(), model.device());
  ChunkPredictor predictor(model, *reader,
                           match_features(reader->header(), model.parts(), {}, notes), {},
                           options.threads);
  std::size_t done = 0;
  const auto commit = [&](const Chunk& chunk, const Predictions& predictions,
                          std::size_t /*worker*/) {
    const std::size_t first = std::exchange(done, done + chunk.rows);
    if (done > rows) return;
    visit({chunk, predictor.features().source(), predictions, truth.some(first, chunk.rows),
           reader.get(), first});
  };
  predictor.run(wanted, {}, commit, notes);
  if (done != rows) fail("there are {} for {}", count_of(rows, "label"), count_of(done, "row"));
  return truth.data();
}

ScoredData score_matrix(const Model& model, const Arrays& arrays, const EvaluateOptions& options,
                        Wanted wanted, const ScoredVisitor& visit) {
  ThreadPool pool(options.threads);
  const Examples examples = load_features(arrays, model.parts(), pool);
  const ArrayTruth truth(model, arrays, examples.rows());
  std::vector<std::string_view> views;
  const Cells cells = examples.table.cells(0, examples.rows(), views);
  Predictions predictions;
  model.state().run(cells, {}, make_room(model, wanted, cells.rows, predictions), options.threads);
  visit({cells, {}, predictions, truth.some(0, cells.rows)});
  return truth.data();
}

}  // namespace

ScoredData score_rows(const Model& model, const Data& data, const EvaluateOptions& options,
                      Wanted wanted, const ScoredVisitor& visit) {
  if (!std::holds_alternative<Arrays>(data)) return score_file(model, data, options, wanted, visit);
  if (!options.target.empty()) fail<UsageError>("`target` applies only to data in a file");
  const auto& arrays = std::get<Arrays>(data);
  return (arrays.frame ? score_frame : score_matrix)(model, arrays, options, wanted, visit);
}

}  // namespace polytome
