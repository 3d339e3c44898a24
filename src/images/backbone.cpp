#include "images/backbone.hpp"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/input_file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "images/featurizer.hpp"

namespace polytome {

BackboneFile::BackboneFile(const std::filesystem::path& path) : file_(path) {
  bytes = file_.peek(std::filesystem::is_regular_file(path) ? std::filesystem::file_size(path) : 1);
  const XXH128_hash_t bits = XXH3_128bits(bytes.data(), bytes.size());
  hash = fmt::format("{:016x}{:016x}", bits.high64, bits.low64);
}

void BackboneFile::require_hash(const std::string& wanted) const {
  if (hash == wanted) return;
  fail("{} is not the backbone that the model was trained with: its hash is {}, not {}", name(),
       hash, printable(wanted));
}

void check_backbone_is_given(const ImageEncoding& encoding,
                             const std::optional<std::string>& backbone) {
  if ((encoding.features == ImageFeatures::backbone) == backbone.has_value()) return;
  if (backbone) fail<UsageError>("`backbone` is given, but the model does not use one");
  fail<UsageError>(
      "the model was trained on a backbone's features; give the same file as `backbone`");
}

std::shared_ptr<const Backbone> Backbone::open(const BackboneFile& file, Device device) {
  static std::mutex mutex;
  // The pointer is never destroyed, because ONNX Runtime may already have shut down at exit.
  static auto& last = *new std::shared_ptr<const Backbone>;
  const std::scoped_lock lock(mutex);
  try {
    if (!last || last->encoding_.backbone != file.hash || last->device_ != device)
      last = std::make_shared<Backbone>(file.bytes, file.hash, device);
  } catch (const DataError& error) {
    fail("cannot use {} as a backbone: {}", file.name(), error.what());
  } catch (const nlohmann::json::exception&) {
    fail("cannot use {} as a backbone: its image_mean and image_std must be JSON lists of numbers",
         file.name());
  }
  return last;
}

Backbone::Backbone(std::string_view bytes, std::string hash, Device device)
    : session_(OnnxSession::open(bytes, device)), device_(device) {
  const std::vector<std::int64_t> shape = session_->input_shape();
  if (shape.size() != 4 || shape[0] > 1 || shape[1] > 3)
    fail("its input must be [pictures, 3 channels, height, width]");
  const auto extent = [&](std::size_t axis, std::size_t usual) -> std::size_t {
    return shape[axis] > 0 ? shape[axis] : usual;
  };
  const auto stated = [&](const char* key, const char* usual) {
    return nlohmann::json::parse(session_->metadata(key).value_or(usual)).get<std::vector<float>>();
  };
  encoding_ = {.features = ImageFeatures::backbone,
               .height = extent(2, 224),
               .width = extent(3, 224),
               .channels = extent(1, 3),
               .backbone = std::move(hash),
               .outputs = 1,
               .means = stated("image_mean", "[0.485, 0.456, 0.406]"),
               .deviations = stated("image_std", "[0.229, 0.224, 0.225]")};
  count_image_features(encoding_);
  const std::vector<std::uint8_t> black(size_of(encoding_).values());
  encoding_.outputs = run(encoding_, black.data()).size();
}

std::vector<float> Backbone::run(const ImageEncoding& encoding, const std::uint8_t* pixels) const {
  const std::size_t area = encoding.height * encoding.width;
  std::vector<float> input(area * encoding.channels);
  for (std::size_t c = 0; c < encoding.channels; ++c) {
    for (std::size_t i = 0; i < area; ++i) {
      input[c * area + i] =
          (static_cast<float>(pixels[i * encoding.channels + c]) / 255 - encoding.means[c]) /
          encoding.deviations[c];
    }
  }
  const std::vector<std::size_t> extents{1, encoding.channels, encoding.height, encoding.width};
  const auto [shape, values] =
      session_->run(input, std::vector<std::int64_t>(extents.begin(), extents.end()));
  if (shape.size() < 2 || shape.size() > 4 || values.empty())
    fail("its output must have features for each picture");
  const bool tokens = shape.size() == 3;
  std::vector<float> features(shape[tokens ? 2 : 1]);
  const std::size_t places = values.size() / features.size();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!(std::abs(values[i]) <= limits::magnitude))
      fail("the backbone gave a feature that is not finite");
    features[tokens ? i % features.size() : i / places] += values[i] / static_cast<float>(places);
  }
  return features;
}

}  // namespace polytome
