#include "model/encoder_file.hpp"

namespace polytome {
namespace {

/// Calls visit(name, vector) for each of the encoder's tensors.
template <class AnyEncoder, class Visit>
void for_each_tensor(AnyEncoder& encoder, const Visit& visit) {
  visit("encoder.centers", encoder.centers);
  visit("encoder.scales", encoder.scales);
  visit("encoder.fills", encoder.fills);
  visit("encoder.lows", encoder.lows);
  visit("encoder.highs", encoder.highs);
  visit("encoder.kept", encoder.kept);
  for (std::size_t j = 0; j < encoder.columns.size(); ++j) {
    const std::string prefix = "encoder.columns." + std::to_string(j);
    visit(prefix + ".ngrams", encoder.columns[j].ngrams);
    visit(prefix + ".weights", encoder.columns[j].weights);
  }
}

}  // namespace

std::string_view encoder_kind(const Encoder& encoder) {
  if (!encoder.columns.empty()) return "table";
  return encoder.sparse ? "sparse" : "affine";
}

Json json_of(const Encoder& encoder) {
  Json json{{"kind", encoder_kind(encoder)}};
  if (encoder.columns.empty()) return json;
  Json columns = Json::array();
  for (const ColumnEncoding& column : encoder.columns) {
    Json& entry = columns.emplace_back(Json{{"type", spell(column.type)}});
    if (column.indicator) entry["indicator"] = true;
    if (!column.categories.empty()) entry["categories"] = column.categories;
    if (column.date_order) entry["date_order"] = spell(*column.date_order);
  }
  json["sparse"] = encoder.sparse;
  json["columns"] = std::move(columns);
  return json;
}

void write_encoder(const Encoder& encoder, TensorFile& file) {
  file.metadata["encoder"] = json_of(encoder).dump();
  for_each_tensor(encoder, [&](const std::string& name, const auto& values) {
    if (!values.empty()) file.tensors[name] = Tensor::of(std::span(values), {values.size()});
  });
}

Encoder read_encoder(const nlohmann::json& json, const TensorFile& file) {
  Encoder encoder{.sparse = json.value("sparse", json.at("kind") == "sparse")};
  for (const auto& entry : json.value("columns", nlohmann::json::array())) {
    ColumnEncoding column{.type = word_from<ColumnType>(entry.at("type")),
                          .indicator = entry.value("indicator", false),
                          .categories = entry.value("categories", std::vector<std::string>())};
    if (entry.contains("date_order"))
      column.date_order = word_from<DateOrder>(entry.at("date_order"));
    encoder.columns.push_back(std::move(column));
  }
  for_each_tensor(encoder,
                  [&](const std::string& name, auto& values) { file.read_vector(name, values); });
  return encoder;
}

}  // namespace polytome
