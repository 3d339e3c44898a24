#include "images/image_reader.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"

namespace polytome {
namespace {

class ImageReader final : public Reader {
 public:
  ImageReader(std::shared_ptr<const ImageList> image_list, std::optional<Featurizer> featurizer,
              Alterations alterations)
      : image_list_(std::move(image_list)),
        featurizer_(std::move(featurizer)),
        alterations_(alterations) {
    header_ = image_list_->header;
  }

  [[nodiscard]] const ImageList& image_list() const { return *image_list_; }

  bool fetch(Chunk& chunk) override {
    const bool slow =
        featurizer_ && (!image_list_->files.empty() || image_list_->size.values() > 10'000 ||
                        featurizer_->encoding().features == ImageFeatures::backbone);
    chunk.rows = std::min<std::size_t>(image_list_->rows - fetched_, slow ? 4 : 128);
    chunk.offsets = {fetched_};
    number_rows(chunk, fetched_);
    if (!image_list_->places.empty())
      std::copy_n(image_list_->places.data() + chunk.offsets[0], chunk.rows,
                  chunk.row_places.data());
    return chunk.rows > 0;
  }

  void decode(Chunk& chunk) const override {
    chunk.prepare(selection_);
    const std::size_t first = chunk.offsets[0];
    for (std::size_t i = 0; i < chunk.views.size(); ++i) {
      chunk.views[i] =
          image_list_->cells[selection_.texts[i % chunk.text_slots]][first + i / chunk.text_slots];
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
    resize_picture(image_list_->picture(row, std::max(size.height, size.width)), size,
                   pixels.data());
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

  std::shared_ptr<const ImageList> image_list_;
  std::optional<Featurizer> featurizer_;
  Alterations alterations_;
  std::size_t fetched_ = 0;
};

}  // namespace

std::optional<ImageEncoding> image_encoding_of(const ModelParts& model) {
  const std::vector<std::size_t>& shape = model.schema.shape;
  if (model.encoder.image || shape.size() < 2 || shape.size() > 3) return model.encoder.image;
  return ImageEncoding{
      .height = shape[0], .width = shape[1], .channels = shape.size() == 3 ? shape[2] : 1};
}

const ImageList* image_list_of(const Reader* reader) {
  const auto* pictures = dynamic_cast<const ImageReader*>(reader);
  return pictures == nullptr ? nullptr : &pictures->image_list();
}

std::unique_ptr<Reader> read_images(std::shared_ptr<const ImageList> image_list,
                                    std::optional<Featurizer> featurizer, Alterations alterations) {
  return std::make_unique<ImageReader>(std::move(image_list), std::move(featurizer), alterations);
}

}  // namespace polytome
