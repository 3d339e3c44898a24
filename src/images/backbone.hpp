#pragma once

#include <filesystem>

#include "images/onnx_runtime.hpp"
#include "polytome/encoder.hpp"

namespace polytome {

/// A pretrained network that turns a picture into features.
class Backbone {
 public:
  /// The last one opened stays loaded, so that each prediction need not load it again.
  static std::shared_ptr<const Backbone> open(const std::filesystem::path& path);

  Backbone(std::string_view bytes, std::string hash);

  /// Its hash, and the preprocessing that it states or else ImageNet's.
  [[nodiscard]] const ImageEncoding& encoding() const { return encoding_; }
  /// A map of features is averaged over its positions, and a list over its tokens.
  [[nodiscard]] std::vector<float> run(const ImageEncoding& encoding,
                                       const std::uint8_t* pixels) const;

 private:
  OnnxSession session_;
  ImageEncoding encoding_;
};

}  // namespace polytome
