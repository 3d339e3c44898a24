#include "model/encoder_file.hpp"

namespace polytome {
namespace {

constexpr std::array<std::pair<const char*, std::size_t ImageEncoding::*>, 7> image_counts{
    {{"height", &ImageEncoding::height},
     {"width", &ImageEncoding::width},
     {"channels", &ImageEncoding::channels},
     {"patch", &ImageEncoding::patch},
     {"stride", &ImageEncoding::stride},
     {"grid", &ImageEncoding::grid},
     {"outputs", &ImageEncoding::outputs}}};

/// Calls visit(name, vector) for each of the encoder's tensors.
template <class AnyEncoder, class Visit>
void for_each_tensor(AnyEncoder& encoder, const Visit& visit) {
  visit("encoder.centers", encoder.centers);
  visit("encoder.scales", encoder.scales);
  visit("encoder.fills", encoder.fills);
  visit("encoder.lows", encoder.lows);
  visit("encoder.highs", encoder.highs);
  visit("encoder.kept", encoder.kept);
  if (encoder.image) {
    visit("encoder.image.filters", encoder.image->filters);
    visit("encoder.image.means", encoder.image->means);
    visit("encoder.image.deviations", encoder.image->deviations);
  }
  for (std::size_t j = 0; j < encoder.columns.size(); ++j) {
    const std::string prefix = "encoder.columns." + std::to_string(j);
    visit(prefix + ".ngrams", encoder.columns[j].ngrams);
    visit(prefix + ".weights", encoder.columns[j].weights);
  }
}

}  // namespace

std::string_view encoder_kind(const Encoder& encoder) {
  if (encoder.image) return "image";
  if (!encoder.columns.empty()) return "table";
  return encoder.sparse ? "sparse" : "affine";
}

Json json_of(const Encoder& encoder) {
  Json json{{"kind", encoder_kind(encoder)}};
  if (const auto& image = encoder.image) {
    json["features"] = spell(image->features);
    for (const auto& [name, count] : image_counts) {
      if ((*image).*count > 0) json[name] = (*image).*count;
    }
    if (!image->backbone.empty()) json["backbone"] = image->backbone;
    if (!image->column.empty()) json["column"] = image->column;
  }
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
    file.write_vector(name, values);
  });
}

Encoder read_encoder(const nlohmann::json& json, const TensorFile& file) {
  Encoder encoder{.sparse = json.value("sparse", json.at("kind") == "sparse")};
  if (json.at("kind") == "image") {
    encoder.image = {.features = word_from<ImageFeatures>(json.at("features")),
                     .backbone = json.value("backbone", ""),
                     .column = json.value("column", "")};
    for (const auto& [name, count] : image_counts)
      (*encoder.image).*count = count_from(json.value(name, nlohmann::json(0U)));
  }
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
