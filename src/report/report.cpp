// Gathers the report's figures in one pass over the data. web/report.js draws them.
#include "polytome/report.hpp"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/limits.hpp"
#include "evaluate/metrics.hpp"
#include "images/image_reader.hpp"
#include "model/member_kind.hpp"
#include "model/summary.hpp"
#include "model/wording.hpp"
#include "polytome/system.hpp"
#include "report/map.hpp"
#include "report/mistakes.hpp"
#include "report/page.hpp"

namespace polytome {
namespace {

/// Returns each member's scores by epoch, thinned to bound the page's size.
Json histories_of(const ModelParts& model) {
  constexpr std::size_t most_members = 64;
  constexpr std::size_t most_epochs = 300;
  Json members = Json::array();
  for (const Member& member :
       std::span(model.members).first(std::min(model.members.size(), most_members))) {
    const std::vector<Epoch>& epochs = member.history.epochs;
    if (epochs.empty()) continue;
    Json points = Json::array();
    const std::size_t step = divide_up(epochs.size(), most_epochs);
    for (std::size_t e = 1; e <= epochs.size(); ++e) {
      if (e % step != 0 && e != 1 && e != epochs.size()) continue;
      const Epoch& epoch = epochs[e - 1];
      Json& point = points.emplace_back(
          Json{{"epoch", e}, {"loss", rounded(epoch.loss)}, {"accuracy", rounded(epoch.accuracy)}});
      if (epoch.validation_loss) point["validation_loss"] = rounded(*epoch.validation_loss);
      if (epoch.validation_accuracy)
        point["validation_accuracy"] = rounded(*epoch.validation_accuracy);
    }
    const char* unit = !epochs[0].learning_rate ? "Iteration"
                       : model.shares.empty()   ? "Epoch"
                                                : "Cycle of the learning rate";
    members.push_back({{"kind", kind_of(member).describe(member, model.task)},
                       {"unit", unit},
                       {"kept", member.history.kept_epoch},
                       {"epochs", std::move(points)}});
  }
  return members;
}

Json description_of(const ModelParts& model) {
  Json json{{"architecture", describe_architecture(model)},
            {"classes", model.classes.size()},
            {"features", model.encoder.image ? describe_image_encoding(*model.encoder.image)
                                             : count_of(model.schema.feature_count(), "feature")},
            {"left_out", quote_some(model.schema.unused_names)},
            {"is_shifted", !model.decision.offsets.empty()},
            {"caveats", describe_caveats(model)},
            {"histories", histories_of(model)}};
  if (model.validation.rows > 0) json["validation"] = json_of(model.validation);
  if (const History& history = model.members[0].history;
      model.members.size() == 1 && history.kept_epoch > 0) {
    const auto& accuracy = history.epochs[history.kept_epoch - 1].validation_accuracy;
    if (accuracy) json["validation_accuracy"] = *accuracy;
  }
  return json;
}

/// Returns what `evaluate --json` prints, with the curves, and with the confusion matrix as its
/// largest cells: (true class, predicted class, rows).
Json scores_of(Evaluation evaluation) {
  constexpr std::size_t most_cells = 30'000;
  constexpr std::size_t most_curve_points = 40'000;
  std::vector<std::array<std::size_t, 3>> cells;
  const auto confusion = std::exchange(evaluation.confusion, {});
  for (std::size_t i = 0; i < confusion.size(); ++i) {
    for (std::size_t j = 0; j < confusion.size(); ++j) {
      if (confusion[i][j] > 0) cells.push_back({i, j, confusion[i][j]});
    }
  }
  std::ranges::stable_sort(cells, std::greater(), [](const auto& cell) { return cell[2]; });
  if (cells.size() > most_cells) cells.erase(cells.begin() + most_cells, cells.end());

  Json json = json_of(evaluation);
  json["confusion"] = cells;
  const std::size_t most_points =
      std::max<std::size_t>(most_curve_points / evaluation.per_class.size(), 2);
  for (std::size_t j = 0; j < evaluation.per_class.size(); ++j) {
    const auto& curve = evaluation.per_class[j].curve;
    Json& points = json["per_class"][j]["curve"] = Json::array();
    for (std::size_t i = 0; i < curve.size(); ++i) {
      if ((curve.size() - 1 - i) % divide_up(curve.size(), most_points) == 0)
        points.push_back({rounded(curve[i].recall), rounded(curve[i].precision)});
    }
  }
  return json;
}

/// Returns no importances if the features are not columns, or are too many to try.
std::vector<Importance> quick_importance(const Model& model, const RowSample& sample,
                                         std::size_t threads) {
  const ModelParts& parts = model.parts();
  if (sample.size() < 2 || image_encoding_of(parts) || model.feature_count() > limits::columns)
    return {};
  constexpr std::size_t most_multiplications = 20'000'000'000;
  const std::size_t per_row = model.multiplications_per_row() + 200 * parts.classes.size() + 20'000;
  return importance_in(model, sample, most_multiplications / per_row, threads);
}

/// Shortens `source` to its file name, since a path would reveal the sender's folders.
std::string without_folders(std::string text, const std::string& source) {
  std::filesystem::path path(source);
  const std::string name = (path.has_filename() ? path : path.parent_path()).filename().string();
  for (std::size_t at = 0; !name.empty() && (at = text.find(source, at)) != std::string::npos;
       at += name.size())
    text.replace(at, source.size(), name);
  return text;
}

}  // namespace

std::string report_page(const Model& model, const Data& data, const ReportOptions& options) {
  std::vector<std::string> notes = options.notes;
  for (const std::string& caveat : describe_caveats(model.parts()))
    std::erase(notes, caveat);  // The verdict has it.
  EvaluateOptions reading = options;
  reading.on_warning = [&](std::string_view text) {
    if (std::ranges::contains(notes, text)) return;
    notes.emplace_back(text);
    if (options.on_warning) options.on_warning(text);
  };
  Metrics metrics(model);
  RowSample sample(model);
  Mistakes mistakes(model);
  const ScoredData scored =
      score_rows(model, data, reading, metrics.wanted(), [&](const ScoredRows& rows) {
        metrics.add(rows);
        sample.add(rows);
        if (options.rows) mistakes.add(rows);
      });
  Json scores = scores_of(metrics.finish(scored));
  sample.settle();

  const std::vector<Importance> importance = quick_importance(model, sample, options.threads);
  std::vector<std::size_t> order(
      importance.empty() ? std::min<std::size_t>(model.feature_count(), 20) : importance.size());
  std::ranges::iota(order, 0);
  if (!importance.empty())
    std::ranges::stable_sort(order, std::greater(),
                             [&](std::size_t j) { return importance[j].log_loss; });
  Json columns = Json::array();
  for (std::size_t k = 0; k < std::min<std::size_t>(importance.size(), 20); ++k)
    columns.push_back(json_of(importance[order[k]]));

  for (std::string& note : notes) {
    note = without_folders(note, scored.source);
    for (const std::string& path : options.paths) note = without_folders(note, path);
  }
  return assemble_page(
      Page::report,
      {{"version", version()},
       {"model_name", options.model_name},
       {"data_name", without_folders(scored.source, scored.source)},
       {"is_training_data", options.is_training_data},
       {"shows_rows", options.rows},
       {"model", description_of(model.parts())},
       {"scores", std::move(scores)},
       {"importance", std::move(columns)},
       {"notes", options.rows ? notes : std::vector<std::string>()},
       {"hidden_notes", options.rows ? 0 : notes.size()},
       {"mistakes", mistakes.finish(order)},
       {"map", sample.size() < 2 ? Json() : map_of(model, sample, options.rows, options.threads)}});
}

}  // namespace polytome
