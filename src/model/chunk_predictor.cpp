#include "model/chunk_predictor.hpp"

#include "model/state.hpp"

namespace polytome {

Outputs make_room(const Model& model, Wanted wanted, std::size_t rows, Predictions& predictions) {
  const std::size_t classes = model.classes().size();
  const std::size_t decisions = model.task() == Task::multilabel ? classes : 1;
  predictions.rows = rows;
  predictions.logits.resize(wanted.logits ? rows * model.logit_count() : 0);
  predictions.probabilities.resize(wanted.probabilities ? rows * classes : 0);
  predictions.log_probabilities.resize(wanted.log_probabilities ? rows * classes : 0);
  predictions.decisions.resize(wanted.decisions ? rows * decisions : 0);
  predictions.activations.resize(wanted.activations ? rows * model.layer(*wanted.activations).units
                                                    : 0);
  return {
      predictions.logits,    predictions.probabilities, predictions.log_probabilities,
      predictions.decisions, predictions.activations,   wanted.activations.value_or(LayerIndex())};
}

ChunkPredictor::ChunkPredictor(const Model& model, Reader& reader,
                               std::span<const std::size_t> features, const ReadOptions& options,
                               std::size_t threads)
    : model_(model),
      reader_(reader),
      features_(reader.header(), features, model.parts(), options),
      selection_(features_.selection()),
      pool_(threads) {}

Remarks ChunkPredictor::run(Wanted wanted, const Visitor& process, const Visitor& commit,
                            const Notes& notes) {
  const Header& header = reader_.header();
  for (const std::string& warning : header.warnings) notes.warn("{}", warning);
  std::vector<Predictions> predictions(pool_.size());
  std::vector<Remarks> remarks(pool_.size());
  Remarks all;
  const auto predict = [&](const Chunk& chunk, std::size_t worker) {
    features_.remark_on_gaps(chunk, remarks[worker]);
    for (const std::size_t place : chunk.empty_rows)
      remarks[worker].add(Remarks::Kind::empty_row, 0, place);
    features_.remark_on_ranges(chunk, remarks[worker]);
    model_.state().run(chunk, features_.source(&remarks[worker]),
                       make_room(model_, wanted, chunk.rows, predictions[worker]), 1);
    if (process) process(chunk, predictions[worker], worker);
  };
  read_chunks(reader_, selection_, pool_, predict, [&](const Chunk& chunk, std::size_t worker) {
    all.take(remarks[worker]);
    commit(chunk, predictions[worker], worker);
  });
  all.report(header.source, model_.parts().schema.feature_names, notes);
  return all;
}

Predictions predict_frame(const Model& model, const Frame& frame, Wanted wanted,
                          std::size_t threads, const OnNote& on_warning) {
  const Notes notes{.on_warning = on_warning};
  const auto reader = open_for_model(frame, model.parts(), model.device());
  ChunkPredictor predictor(model, *reader,
                           match_features(reader->header(), model.parts(), {}, notes), {}, threads);
  Predictions all;
  const auto append = [](auto& to, const auto& from) { to.append_range(from); };
  const auto collect = [&](const Chunk& /*chunk*/, const Predictions& some,
                           std::size_t /*worker*/) {
    all.rows += some.rows;
    append(all.logits, some.logits);
    append(all.probabilities, some.probabilities);
    append(all.log_probabilities, some.log_probabilities);
    append(all.decisions, some.decisions);
    append(all.activations, some.activations);
  };
  predictor.run(wanted, {}, collect, notes);
  return all;
}

}  // namespace polytome
