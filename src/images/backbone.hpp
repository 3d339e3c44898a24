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
  /// Throws a DataError for another file than the one that a model was trained with.
  void require_hash(const std::string& wanted) const;

  std::string_view bytes;
  std::string hash;

 private:
  InputFile file_;
};

/// Throws a UsageError unless there is a backbone exactly where the encoding needs one.
void check_backbone_is_given(const ImageEncoding& encoding,
                             const std::optional<std::string>& backbone);

/// A pretrained network that turns a picture into features.
class Backbone {
 public:
  /// The last one opened stays loaded, so that each prediction need not load it again.
  static std::shared_ptr<const Backbone> open(const BackboneFile& file, Device device);

  Backbone(std::string_view bytes, std::string hash, Device device);

  /// Its hash, and the preprocessing that it states or else ImageNet's.
  [[nodiscard]] const ImageEncoding& encoding() const { return encoding_; }
  /// A map of features is averaged over its positions, and a list over its tokens.
  [[nodiscard]] std::vector<float> run(const ImageEncoding& encoding,
                                       const std::uint8_t* pixels) const;

 private:
  std::unique_ptr<OnnxSession> session_;
  Device device_;
  ImageEncoding encoding_;
};

}  // namespace polytome
