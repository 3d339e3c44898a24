#include "served_model.hpp"

#include <fmt/compile.h>

#include <numeric>

#include "data/numbers.hpp"
#include "descriptions.hpp"
#include "evaluate/column_swap.hpp"
#include "model/chunk_predictor.hpp"
#include "refusal.hpp"

namespace polytome::server {
namespace {

constexpr std::size_t most_probabilities = 2'000'000;  // This limits one response.

/// Adds the chunk's missing cells to the tally, by feature.
void count_missing(const Chunk& chunk, const std::vector<TableColumn>& columns, Tally& tally) {
  std::vector<std::size_t> gaps(chunk.gaps.empty() ? 0 : chunk.numbers.columns);
  for (const Chunk::Gap& gap : chunk.gaps) ++gaps[gap.slot];
  for (const TableColumn& column : columns) {
    std::size_t count = column.in_texts || gaps.empty() ? 0 : gaps[column.slot];
    for (std::size_t r = 0; column.in_texts && r < chunk.rows; ++r)
      count += is_missing(chunk.text(r, column.slot)) ? 1 : 0;
    if (count > 0) tally.missing[column.name] += count;
  }
}

}  // namespace

ServedModel::ServedModel(const Settings& settings)
    : model_(Model::load(settings.model)),
      most_rows_(std::min(settings.most_rows, most_probabilities / model_.classes().size())),
      read_{.index_base = 0} {
  const ModelParts& parts = model_.parts();
  check_backbone_is_given(parts.encoder.image.value_or(ImageEncoding()), settings.backbone);
  const auto encoding = image_encoding_of(parts);
  if (encoding && (encoding->channels == 1 || encoding->channels == 3))
    featurizer_.emplace(*encoding, settings.backbone);
  if (!parts.encoder.image) json_rows_.emplace(parts);
  for (const std::string& name : parts.classes) quoted_classes_.push_back(Json(name).dump());
  description_ = describe_model(parts, most_rows_, settings).dump();
  openapi_ = describe_interface(parts, most_rows_, settings).dump();
}

void ServedModel::append_row(const Predictions& predictions, std::size_t row,
                             std::string& out) const {
  const std::size_t classes = quoted_classes_.size();
  out += out.back() == '[' ? R"({"label":)" : R"(,{"label":)";
  if (model_.task() == Task::multilabel) {
    out += '[';
    for (std::size_t j = 0, found = 0; j < classes; ++j) {
      if (predictions.decisions[row * classes + j] != 0)
        out.append(found++ > 0 ? "," : "").append(quoted_classes_[j]);
    }
    out += ']';
  } else {
    out += quoted_classes_[predictions.decisions[row]];
  }
  out += R"(,"probabilities":)";
  for (std::size_t j = 0; j < classes; ++j) {
    fmt::format_to(std::back_inserter(out), FMT_COMPILE("{}{}:{}"), j == 0 ? '{' : ',',
                   quoted_classes_[j], predictions.probabilities[row * classes + j]);
  }
  out += "}}";
}

std::string ServedModel::predict_rows(Reader& reader, std::span<const std::size_t> features,
                                      std::vector<std::string>& warnings, Tally& tally) const {
  ChunkPredictor predictor(model_, reader, features, read_, 1);
  const Schema& schema = model_.parts().schema;
  // Counts use the model's own column names, so that a client cannot create new metrics.
  std::vector<TableColumn> columns = predictor.features().columns();
  for (std::size_t j = 0; j < columns.size(); ++j) columns[j].name = feature_name(schema, j);

  std::string out = R"({"predictions":[)";
  const auto write = [&](const Chunk& chunk, const Predictions& predictions,
                         std::size_t /*worker*/) {
    if ((tally.rows += chunk.rows) > most_rows_)
      throw Refusal(413, "a request may have at most {}", count_of(most_rows_, "row"));
    count_missing(chunk, columns, tally);
    for (std::size_t r = 0; r < chunk.rows; ++r) append_row(predictions, r, out);
  };
  const Remarks remarks =
      predictor.run({.probabilities = true, .decisions = true}, {}, write,
                    {.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }});
  remarks.for_each([&](Remarks::Kind kind, std::size_t feature, std::size_t count) {
    if (kind == Remarks::Kind::unknown_index) tally.unseen[""] += count;
    if (kind == Remarks::Kind::unknown_category)
      tally.unseen[feature_name(schema, feature)] += count;
    if (kind == Remarks::Kind::far_off) tally.far_off[feature_name(schema, feature)] += count;
  });
  out += ']';
  if (!warnings.empty())
    out += R"(,"warnings":)" + Json(warnings).dump(-1, ' ', false, Json::error_handler_t::replace);
  return out + '}';
}

std::string ServedModel::predict(std::string_view media_type, std::string_view body,
                                 Tally& tally) const {
  std::vector<std::string> warnings;
  std::unique_ptr<Reader> reader;
  if (media_type == "application/json" && json_rows_) {
    reader = json_rows_->open(body, most_rows_);
    std::vector<std::size_t> features(reader->header().columns.size());
    std::ranges::iota(features, 0);
    return predict_rows(*reader, features, warnings, tally);
  }
  if (media_type == "text/csv" && json_rows_) {
    reader = open_for_model(CsvText{body}, model_.parts(), Device::cpu);
  } else if ((media_type.starts_with("image/") || media_type == "application/octet-stream") &&
             featurizer_) {
    reader = read_images(
        std::make_shared<const ImageList>(ImageList::of_images({.encoded = {body}})), featurizer_);
  } else {
    throw Refusal(415, "this model takes the Content-Type {}, not {}",
                  fmt::join(media_types_of(model_.parts()), " or "), quote(media_type));
  }
  const Notes notes{.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }};
  return predict_rows(*reader, match_features(reader->header(), model_.parts(), {}, notes),
                      warnings, tally);
}

}  // namespace polytome::server
