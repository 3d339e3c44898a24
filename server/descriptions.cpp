#include "descriptions.hpp"

#include "base/limits.hpp"
#include "images/image_reader.hpp"
#include "model/summary.hpp"
#include "polytome/system.hpp"

namespace polytome::server {
namespace {

ColumnType type_of(const ModelParts& model, std::size_t feature) {
  return model.encoder.columns.empty() ? ColumnType::number : model.encoder.columns[feature].type;
}

Json list_of(Json items) { return {{"type", "array"}, {"items", std::move(items)}}; }

Json object_of(Json properties, const std::vector<std::string>& required) {
  return {{"type", "object"}, {"properties", std::move(properties)}, {"required", required}};
}

Json row_schema(const ModelParts& model) {
  const Json number{{"type", "number"}};
  const std::vector<std::string>& names = model.schema.feature_names;
  if (model.encoder.sparse && model.encoder.columns.empty())
    return {{"type", "object"},
            {"propertyNames", {{"pattern", "^[0-9]+$"}}},
            {"additionalProperties", number}};
  if (names.empty()) {
    Json row = list_of(number);
    row["minItems"] = row["maxItems"] = model.schema.feature_count();
    return row;
  }
  nlohmann::json columns;  // An ordered object would take quadratic time.
  for (std::size_t j = 0; j < names.size(); ++j) {
    const ColumnType type = type_of(model, j);
    const char* kind = type == ColumnType::number    ? "number"
                       : type == ColumnType::boolean ? "boolean"
                                                     : "string";
    columns[names[j]] = {{"type", nlohmann::json::array({kind, "null"})},
                         {"description", spell(type)}};
  }
  return object_of(columns, names);
}

Json content_of(const std::string& type, Json schema) {
  return {{type, {{"schema", std::move(schema)}}}};
}

Json getter(const char* summary, const std::string& type) {
  return {{"get",
           {{"summary", summary},
            {"responses",
             {{"200", {{"description", summary}, {"content", {{type, Json::object()}}}}}}}}}};
}

}  // namespace

std::vector<std::string> media_types_of(const ModelParts& model) {
  std::vector<std::string> types;
  if (!model.encoder.image) types = {"application/json", "text/csv"};
  if (image_encoding_of(model)) types.emplace_back("image/*");
  return types;
}

Json describe_model(const ModelParts& model, std::size_t most_rows, const Settings& settings) {
  Json columns = Json::array();
  for (const std::string& name : model.schema.feature_names) {
    const std::size_t j = columns.size();
    columns.push_back({{"name", name}, {"type", spell(type_of(model, j))}});
    if (type_of(model, j) == ColumnType::category)
      columns.back()["categories"] = model.encoder.columns[j].categories;
  }
  return {{"model", describe_architecture(model)},
          {"task", spell(model.task)},
          {"classes", model.classes},
          {"features", model.schema.feature_count()},
          {"columns", std::move(columns)},
          {"content_types", media_types_of(model)},
          {"limits",
           {{"rows", most_rows},
            {"body_bytes", settings.most_body_bytes},
            {"json_depth", limits::json_depth},
            {"seconds", settings.seconds_per_request}}}};
}

Json describe_interface(const ModelParts& model, std::size_t most_rows, const Settings& settings) {
  const Json text{{"type", "string"}};
  Json rows = list_of(row_schema(model));
  rows["maxItems"] = most_rows;
  Json bodies;
  for (const std::string& type : media_types_of(model))
    bodies.update(content_of(
        type, type == "application/json" ? object_of({{"rows", rows}}, {"rows"}) : text));

  const Json label{{"type", "string"}, {"enum", model.classes}};
  const Json prediction = object_of(
      {{"label", model.task == Task::multilabel ? list_of(label) : label},
       {"probabilities", {{"type", "object"}, {"additionalProperties", {{"type", "number"}}}}}},
      {"label", "probabilities"});
  const Json answer = object_of({{"predictions", list_of(prediction)}, {"warnings", list_of(text)}},
                                {"predictions"});
  const Json responses{
      {"200",
       {{"description", "One prediction per row, in order"},
        {"content", content_of("application/json", answer)}}},
      {"4XX",
       {{"description", "Why the request was refused"},
        {"content", content_of("application/json", object_of({{"error", text}}, {"error"}))}}}};

  Json json{{"openapi", "3.1.0"}, {"info", {{"title", "Polytome"}, {"version", version()}}}};
  Json& paths = json["paths"];
  paths["/predict"]["post"] = {{"summary", "Classify rows or a picture"},
                               {"requestBody", {{"required", true}, {"content", bodies}}},
                               {"responses", responses}};
  paths["/health"] = getter("Whether the server is up", "application/json");
  paths["/model"] = getter("The model's columns, classes and limits", "application/json");
  paths["/metrics"] = getter("Counters for Prometheus", "text/plain");
  paths["/openapi.json"] = getter("This document", "application/json");
  if (settings.token.empty()) return json;
  paths["/health"]["get"]["security"] = Json::array();
  json["security"].push_back({{"token", Json::array()}});
  json["components"]["securitySchemes"]["token"] = {{"type", "http"}, {"scheme", "bearer"}};
  return json;
}

}  // namespace polytome::server
