#include "images/album_reader.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "readers/arrow.hpp"
#include "readers/feature_columns.hpp"
#include "readers/shards.hpp"

namespace polytome {
namespace {

class AlbumReader final : public Reader {
 public:
  AlbumReader(std::shared_ptr<const Album> album, std::optional<Featurizer> featurizer,
              Alterations alterations)
      : album_(std::move(album)), featurizer_(std::move(featurizer)), alterations_(alterations) {
    header_ = album_->header;
  }

  [[nodiscard]] const Album& album() const { return *album_; }

  bool fetch(Chunk& chunk) override {
    const bool slow = featurizer_ && (!album_->files.empty() || album_->size.values() > 10'000 ||
                                      featurizer_->encoding().features == ImageFeatures::backbone);
    chunk.rows = std::min<std::size_t>(album_->rows - fetched_, slow ? 4 : 128);
    chunk.offsets = {fetched_};
    number_rows(chunk, fetched_);
    if (!album_->places.empty())
      std::copy_n(album_->places.data() + chunk.offsets[0], chunk.rows, chunk.row_places.data());
    return chunk.rows > 0;
  }

  void decode(Chunk& chunk) const override {
    chunk.prepare(selection_);
    const std::size_t first = chunk.offsets[0];
    for (std::size_t i = 0; i < chunk.views.size(); ++i) {
      chunk.views[i] =
          album_->cells[selection_.texts[i % chunk.text_slots]][first + i / chunk.text_slots];
    }
    if (!featurizer_) return;
    const std::size_t row_bytes = alterations_.copies() * featurizer_->row_bytes();
    chunk.bytes.resize(chunk.rows * row_bytes);
    for (std::size_t r = 0; r < chunk.rows; ++r) featurize(first + r, &chunk.bytes[r * row_bytes]);
    chunk.numbers = featurizer_->view(chunk.bytes.data(), chunk.rows, alterations_.copies());
  }

 private:
  void featurize(std::size_t row, char* out) const {
    const PictureSize size = size_of(featurizer_->encoding());
    std::vector<std::uint8_t> pixels(2 * size.values());
    resize_picture(album_->picture(row, std::max(size.height, size.width)), size, pixels.data());
    featurizer_->write(pixels.data(), out);
    Random random(alterations_.seed, Stream::alterations, row);
    const auto shift = [&](std::size_t side) {
      return std::lround((2 * random.uniform() - 1) * alterations_.shift *
                         static_cast<double>(side));
    };
    for (std::size_t copy = 1; copy < alterations_.copies(); ++copy) {
      const long down = shift(size.height);
      alter_picture(pixels.data(), size, alterations_.flip && copy % 2 == 1, down,
                    shift(size.width), &pixels[size.values()]);
      featurizer_->write(&pixels[size.values()], out + copy * featurizer_->row_bytes());
    }
  }

  std::shared_ptr<const Album> album_;
  std::optional<Featurizer> featurizer_;
  Alterations alterations_;
  std::size_t fetched_ = 0;
};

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

std::unique_ptr<Reader> read_for_model(std::shared_ptr<const Album> album, const ModelParts& model,
                                       const std::optional<std::string>& backbone) {
  const auto encoding = image_encoding_of(model);
  if (!encoding) fail("{}: the model reads a table, not pictures", album->header.source);
  return read_album(std::move(album), Featurizer(*encoding, backbone));
}

}  // namespace

std::optional<ImageEncoding> image_encoding_of(const ModelParts& model) {
  const std::vector<std::size_t>& shape = model.schema.shape;
  if (model.encoder.image || shape.size() < 2 || shape.size() > 3) return model.encoder.image;
  return ImageEncoding{
      .height = shape[0], .width = shape[1], .channels = shape.size() == 3 ? shape[2] : 1};
}

const Album* album_of(const Reader* reader) {
  const auto* pictures = dynamic_cast<const AlbumReader*>(reader);
  return pictures == nullptr ? nullptr : &pictures->album();
}

std::unique_ptr<Reader> read_album(std::shared_ptr<const Album> album,
                                   std::optional<Featurizer> featurizer, Alterations alterations) {
  return std::make_unique<AlbumReader>(std::move(album), std::move(featurizer), alterations);
}

OpenedData open_data(std::span<const std::filesystem::path> paths, const ReadRequest& request,
                     bool wants_pictures, const std::optional<std::string>& column) {
  const auto as_album = [](Album album) {
    return OpenedData{std::make_shared<const Album>(std::move(album))};
  };
  const std::vector<std::filesystem::path> tables = find_tables(paths);
  if (tables.empty()) return as_album(Album::of_paths(paths));
  if (column && tables.size() > 1)
    fail<UsageError>("pictures are listed in one table, not in {}", tables.size());
  auto table = open_shards(tables, request);
  const Header& header = table->header();
  if (wants_pictures && header.has_byte_pixels) return as_album(Album::of_pixels(*table));
  if (!column) return {.table = std::move(table)};
  const std::size_t found =
      find_picture_column(header, *column, request.options.image_column.has_value());
  return as_album(Album::of_manifest(*table, found, tables[0].parent_path()));
}

std::unique_ptr<Reader> open_for_model(std::span<const std::filesystem::path> paths,
                                       const ModelParts& model, const ReadOptions& options) {
  const auto& image = model.encoder.image;
  const auto column = options.image_column || !image ? options.image_column : image->column;
  OpenedData data = open_data(paths, request_for(model.schema, options), image.has_value(), column);
  if (data.album) return read_for_model(data.album, model, options.backbone);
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
                                       const ReadOptions& options) {
  if (const auto* arrays = std::get_if<Arrays>(&data)) return open_for_model(*arrays->frame, model);
  const auto* source = std::get_if<ArrowSource>(&data);
  if (source == nullptr) return open_for_model(paths_of(data), model, options);
  if (model.encoder.image) fail("the model reads pictures, not a table");
  return open_arrow(source->open, "the data", options);
}

std::unique_ptr<Reader> open_for_model(const Frame& frame, const ModelParts& model) {
  if (const auto* images = std::get_if<Images>(&frame)) {
    return read_for_model(std::make_shared<const Album>(Album::of_images(*images)), model,
                          images->backbone);
  }
  if (model.encoder.image) fail("the model reads pictures, not a table");
  return open_frame(frame, request_for(model.schema, {}));
}

}  // namespace polytome
