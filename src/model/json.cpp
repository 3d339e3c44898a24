#include "model/json.hpp"

#include "model/member_kind.hpp"

namespace polytome {
namespace {

using OptionalScore = std::optional<double> Epoch::*;

constexpr std::array<std::pair<const char*, OptionalScore>, 3> optional_scores{
    {{"validation_loss", &Epoch::validation_loss},
     {"validation_accuracy", &Epoch::validation_accuracy},
     {"learning_rate", &Epoch::learning_rate}}};

}  // namespace

Json json_of(const Schema& schema) {
  Json json{{"shape", schema.shape},
            {"feature_names", schema.feature_names},
            {"target_names", schema.target_names},
            {"unused_names", schema.unused_names},
            {"roles", schema.roles},
            {"header", schema.header},
            {"missing_labels", schema.missing_labels}};
  if (schema.label_separator) json["label_separator"] = *schema.label_separator;
  if (schema.index_base) json["index_base"] = *schema.index_base;
  return json;
}

Schema schema_from(const nlohmann::json& json) {
  Schema schema{.feature_names = json.at("feature_names"),
                .target_names = json.at("target_names"),
                .unused_names = json.value("unused_names", std::vector<std::string>()),
                .roles = json.value("roles", ""),
                .header = json.value("header", true),
                .missing_labels = json.value("missing_labels", std::vector<std::string>())};
  if (json.contains("label_separator"))
    schema.label_separator = json.at("label_separator").get<std::string>();
  if (json.contains("index_base")) schema.index_base = count_from(json.at("index_base"));
  for (const auto& extent : json.at("shape")) schema.shape.push_back(count_from(extent));
  return schema;
}

Json json_of(const Validation& validation) {
  Json scores = Json::array();
  for (const auto& [name, value, low, high, baseline] : validation.scores) {
    scores.push_back(
        {{"name", name}, {"value", value}, {"low", low}, {"high", high}, {"baseline", baseline}});
  }
  Json candidates = Json::array();
  for (const auto& [name, log_loss, weight] : validation.candidates) {
    candidates.push_back({{"name", name}, {"log_loss", log_loss}, {"share", weight}});
  }
  return {{"rows", validation.rows},
          {"method", validation.method},
          {"scores", std::move(scores)},
          {"candidates", std::move(candidates)}};
}

Validation validation_from(const nlohmann::json& json) {
  Validation validation{.rows = count_from(json.at("rows")), .method = json.at("method")};
  for (const auto& score : json.at("scores")) {
    validation.scores.push_back({score.at("name"), score.at("value"), score.at("low"),
                                 score.at("high"), score.at("baseline")});
  }
  for (const auto& candidate : json.at("candidates")) {
    validation.candidates.push_back(
        {candidate.at("name"), candidate.at("log_loss"), candidate.at("share")});
  }
  return validation;
}

Json json_of(std::span<const Caveat> caveats) {
  Json json = Json::array();
  for (const auto& [kind, column, classes, count, type] : caveats) {
    json.push_back({{"kind", spell(kind)},
                    {"column", column},
                    {"classes", classes},
                    {"count", count},
                    {"type", spell(type)}});
  }
  return json;
}

std::vector<Caveat> caveats_from(const nlohmann::json& json) {
  std::vector<Caveat> caveats;
  for (const auto& entry : json) {
    caveats.push_back({word_from<Caveat::Kind>(entry.at("kind")), entry.at("column"),
                       entry.at("classes"), count_from(entry.at("count")),
                       word_from<ColumnType>(entry.at("type"))});
  }
  return caveats;
}

Json json_of(const Member& member) {
  Json epochs = Json::array();
  for (const Epoch& epoch : member.history.epochs) {
    Json& scores = epochs.emplace_back(Json{{"loss", epoch.loss}, {"accuracy", epoch.accuracy}});
    for (const auto& [name, score] : optional_scores) {
      if (epoch.*score) scores[name] = *(epoch.*score);
    }
  }
  Json json = kind_of(member).settings(member);
  json["outcome"] = spell(member.history.outcome);
  json["kept_epoch"] = member.history.kept_epoch;
  json["history"] = std::move(epochs);
  return json;
}

History history_from(const nlohmann::json& member) {
  History history{.kept_epoch = count_from(member.at("kept_epoch")),
                  .outcome = word_from<Outcome>(member.at("outcome"))};
  for (const auto& scores : member.at("history")) {
    Epoch epoch{.loss = scores.at("loss"), .accuracy = scores.at("accuracy")};
    for (const auto& [name, score] : optional_scores) {
      if (scores.contains(name)) epoch.*score = scores.at(name).get<double>();
    }
    history.epochs.push_back(epoch);
  }
  return history;
}

}  // namespace polytome
