#pragma once

#include "images/featurizer.hpp"
#include "images/image_list.hpp"
#include "polytome/model.hpp"

namespace polytome {

/// Altered copies of each training picture.
struct Alterations {
  bool flip = false;
  double shift = 0;  // The most, as a share of each side.
  std::uint64_t seed = 0;

  /// With the original.
  [[nodiscard]] std::size_t copies() const { return shift > 0 ? (flip ? 4 : 3) : (flip ? 2 : 1); }
};

/// Its rows have the image_list's text, and as numbers the features of each copy in turn. Without a
/// featurizer no picture is read.
std::unique_ptr<Reader> read_images(std::shared_ptr<const ImageList> image_list,
                                    std::optional<Featurizer> featurizer,
                                    Alterations alterations = {});

/// Null unless the reader is from read_images.
const ImageList* image_list_of(const Reader* reader);

/// How the model reads a picture, if it can. One that was trained on an IDX file's pixels can.
std::optional<ImageEncoding> image_encoding_of(const ModelParts& model);

}  // namespace polytome
