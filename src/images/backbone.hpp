#pragma once

#include <filesystem>

#include "base/input_file.hpp"
#include "images/onnx_runtime.hpp"
#include "polytome/encoder.hpp"

namespace polytome {

class BackboneFile {
 public:
  explicit BackboneFile(const std::filesystem::path& path);
  [[nodiscard]] const std::string& name() const { return file_.name(); }
  /// Throws a DataError unless this file has the hash that the model was trained with.
  void require_hash(const std::string& wanted) const;

  std::string_view bytes;
  std::string hash;

 private:
  InputFile file_;
};

/// Throws a UsageError if the encoding needs a backbone and none is given, or the reverse.
void check_backbone_is_given(const ImageEncoding& encoding,
                             const std::optional<std::string>& backbone);

/// A backbone is a pretrained network that turns a picture into features.
class Backbone {
 public:
  /// The last backbone opened stays loaded, so that each prediction need not load it again.
  static std::shared_ptr<const Backbone> open(const BackboneFile& file, Device device);

  Backbone(std::string_view bytes, std::string hash, Device device);

  /// Returns the backbone's hash and its stated preprocessing, which defaults to ImageNet's.
  [[nodiscard]] const ImageEncoding& encoding() const { return encoding_; }
  /// Returns a picture's features, averaged over a feature map's positions or over the tokens.
  [[nodiscard]] std::vector<float> run(const ImageEncoding& encoding,
                                       const std::uint8_t* pixels) const;

 private:
  std::unique_ptr<OnnxSession> session_;
  Device device_;
  ImageEncoding encoding_;
};

}  // namespace polytome
