#pragma once

#include "images/featurizer.hpp"
#include "images/image_list.hpp"
#include "polytome/model.hpp"

namespace polytome {

/// Describes the data augmentation, which adds altered copies of each training picture.
struct Alterations {
  bool flip = false;
  double shift = 0;  // This is the largest shift, as a fraction of each side.
  std::uint64_t seed = 0;

  /// Returns the number of copies of each picture, counting the original.
  [[nodiscard]] std::size_t copies() const { return shift > 0 ? (flip ? 4 : 3) : (flip ? 2 : 1); }
};

/// Returns a reader whose rows have the list's text and, as numbers, the features of each copy in
/// turn. Without a featurizer, no picture is read.
std::unique_ptr<Reader> read_images(std::shared_ptr<const ImageList> image_list,
                                    std::optional<Featurizer> featurizer,
                                    Alterations alterations = {});

/// Returns the reader's image list, or null unless the reader came from read_images.
const ImageList* image_list_of(const Reader* reader);

/// Returns how the model encodes a picture, if it takes pictures. A model of IDX pixels does.
std::optional<ImageEncoding> image_encoding_of(const ModelParts& model);

}  // namespace polytome
