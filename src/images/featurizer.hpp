#pragma once

#include "images/backbone.hpp"
#include "images/patches.hpp"
#include "polytome/data.hpp"

namespace polytome {

/// Returns the number of features, or throws a DataError if the encoding is inconsistent.
std::size_t count_image_features(const ImageEncoding& encoding);

/// Returns text such as "96 x 96 grey, 256 patch filters pooled over 2 x 2 cells".
std::string describe_image_encoding(const ImageEncoding& encoding);

/// Turns pictures of an encoding's size into rows of features, in training and in prediction.
class Featurizer {
 public:
  /// Throws unless `backbone` is the file that the encoding needs, if it needs one. Only a
  /// backbone uses the device.
  Featurizer(ImageEncoding encoding, const std::optional<std::string>& backbone,
             Device device = Device::cpu);

  [[nodiscard]] const ImageEncoding& encoding() const { return encoding_; }
  /// A backbone's features are floats, and all others are bytes.
  [[nodiscard]] std::size_t row_bytes() const {
    return features_ * (backbone_ ? sizeof(float) : 1);
  }
  /// Views rows that each hold the features of `copies` pictures.
  [[nodiscard]] Matrix view(const char* bytes, std::size_t rows, std::size_t copies) const;

  void write(const std::uint8_t* pixels, char* out) const;

 private:
  ImageEncoding encoding_;
  std::size_t features_;
  std::shared_ptr<const Backbone> backbone_;
};

}  // namespace polytome
