#include "load/open.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "load/columns.hpp"
#include "readers/arrow.hpp"
#include "readers/shards.hpp"

namespace polytome {
namespace {

std::size_t find_picture_column(const Header& header, const std::string& name, bool is_given) {
  if (is_given) return find_columns(header, {&name, 1})[0];
  for (const std::string& usual : {loose_key(name), std::string("file"), std::string("filename"),
                                   std::string("path"), std::string("image")}) {
    const auto found = std::ranges::find(header.columns, usual, loose_key);
    if (!usual.empty() && found != header.columns.end()) return found - header.columns.begin();
  }
  fail("the model reads pictures, so {} needs a column of their paths; name it with `image_column`",
       header.source);
}

std::unique_ptr<Reader> read_for_model(std::shared_ptr<const ImageList> image_list,
                                       const ModelParts& model,
                                       const std::optional<std::string>& backbone, Device device) {
  const auto encoding = image_encoding_of(model);
  if (!encoding) fail("{}: the model reads a table, not pictures", image_list->header.source);
  return read_images(std::move(image_list), Featurizer(*encoding, backbone, device));
}

}  // namespace

ReadRequest request_for(const Schema& schema, const ReadOptions& options) {
  if (!schema.has_names()) return {.options = options, .expects_header = schema.header};
  return {.options = options, .expected_names = schema.feature_names};
}

OpenedData open_data(std::span<const std::filesystem::path> paths, const ReadRequest& request,
                     bool wants_pictures, const std::optional<std::string>& column) {
  const auto as_image_list = [](ImageList image_list) {
    return OpenedData{std::make_shared<const ImageList>(std::move(image_list))};
  };
  const std::vector<std::filesystem::path> tables = find_tables(paths);
  if (tables.empty()) return as_image_list(ImageList::of_paths(paths));
  if (column && tables.size() > 1)
    fail<UsageError>("pictures are listed in one table, not in {}", tables.size());
  auto table = open_shards(tables, request);
  const Header& header = table->header();
  if (wants_pictures && header.has_byte_pixels) return as_image_list(ImageList::of_pixels(*table));
  if (!column) return {.table = std::move(table)};
  const std::size_t found =
      find_picture_column(header, *column, request.options.image_column.has_value());
  return as_image_list(ImageList::of_manifest(*table, found, tables[0].parent_path()));
}

std::unique_ptr<Reader> open_for_model(std::span<const std::filesystem::path> paths,
                                       const ModelParts& model, const ReadOptions& options,
                                       Device device) {
  const auto& image = model.encoder.image;
  const auto column = options.image_column || !image ? options.image_column : image->column;
  OpenedData data = open_data(paths, request_for(model.schema, options), image.has_value(), column);
  if (data.image_list) return read_for_model(data.image_list, model, options.backbone, device);
  if (options.backbone) fail<UsageError>("`backbone` applies only to pictures");
  return std::move(data.table);
}

std::span<const std::filesystem::path> paths_of(const Data& data) {
  if (const auto* path = std::get_if<std::filesystem::path>(&data)) return {path, 1};
  const auto* shards = std::get_if<Shards>(&data);
  if (shards != nullptr && shards->paths.empty()) fail<UsageError>("there are no files");
  return shards != nullptr ? shards->paths : std::span<const std::filesystem::path>();
}

std::unique_ptr<Reader> open_for_model(const Data& data, const ModelParts& model,
                                       const ReadOptions& options, Device device) {
  if (const auto* arrays = std::get_if<Arrays>(&data))
    return open_for_model(*arrays->frame, model, device);
  const auto* source = std::get_if<ArrowSource>(&data);
  if (source == nullptr) return open_for_model(paths_of(data), model, options, device);
  if (model.encoder.image) fail("the model reads pictures, not a table");
  return open_arrow(source->open, "the data", options);
}

std::unique_ptr<Reader> open_for_model(const Frame& frame, const ModelParts& model, Device device) {
  if (const auto* images = std::get_if<Images>(&frame)) {
    return read_for_model(std::make_shared<const ImageList>(ImageList::of_images(*images)), model,
                          images->backbone, device);
  }
  if (model.encoder.image) fail("the model reads pictures, not a table");
  return open_frame(frame, request_for(model.schema, {}));
}

}  // namespace polytome
