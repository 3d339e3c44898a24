#include "images/featurizer.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backend/cpu/kernels.hpp"
#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace polytome {

std::size_t count_image_features(const ImageEncoding& encoding) {
  const auto require = [](bool condition) {
    if (!condition) fail("the sizes of the pictures, and of what is made of them, do not fit");
  };
  const std::size_t side = std::min(encoding.height, encoding.width);
  require(side > 0 && std::max(encoding.height, encoding.width) <= limits::image_side &&
          (encoding.channels == 1 || encoding.channels == 3));
  if (encoding.features == ImageFeatures::pixels) return size_of(encoding).values();
  if (encoding.features == ImageFeatures::backbone) {
    require(encoding.means.size() == encoding.channels &&
            encoding.deviations.size() == encoding.channels && all_finite(encoding.means) &&
            std::ranges::min(encoding.deviations) > 0);
    return encoding.outputs;
  }
  require(encoding.patch > 0 && encoding.patch <= side && encoding.stride > 0 &&
          encoding.grid > 0 && encoding.grid <= (side - encoding.patch) / encoding.stride + 1);
  const std::size_t granule = (patch_values(encoding) + 1) * cpu::line_floats;
  require(!encoding.filters.empty() && encoding.filters.size() % granule == 0 &&
          all_finite(encoding.filters));
  return encoding.grid * encoding.grid * features_per_cell(encoding);
}

std::string describe_image_encoding(const ImageEncoding& encoding) {
  const std::string size = fmt::format("{} x {} {}", encoding.width, encoding.height,
                                       encoding.channels == 1 ? "grey" : "colour");
  if (encoding.features == ImageFeatures::pixels) return size + " pixels";
  if (encoding.features == ImageFeatures::backbone)
    return fmt::format("{}, through the backbone with hash {}", size, printable(encoding.backbone));
  return fmt::format("{0}, {1} patch filters pooled over {2} x {2} cells", size,
                     filter_count(encoding), encoding.grid);
}

Featurizer::Featurizer(ImageEncoding encoding, const std::optional<std::string>& backbone,
                       Device device)
    : encoding_(std::move(encoding)), features_(count_image_features(encoding_)) {
  check_backbone_is_given(encoding_, backbone);
  if (!backbone) return;
  const BackboneFile file(*backbone);
  file.require_hash(encoding_.backbone);
  backbone_ = Backbone::open(file, device);
}

Matrix Featurizer::view(const char* bytes, std::size_t rows, std::size_t copies) const {
  if (backbone_) return {reinterpret_cast<const float*>(bytes), rows, copies * features_};
  return {reinterpret_cast<const std::uint8_t*>(bytes), rows, copies * features_};
}

void Featurizer::write(const std::uint8_t* pixels, char* out) const {
  if (encoding_.features == ImageFeatures::pixels) {
    std::memcpy(out, pixels, features_);
  } else if (backbone_) {
    const std::vector<float> features = backbone_->run(encoding_, pixels);
    if (features.size() != features_)
      fail("the backbone gave {} features, not {}", features.size(), features_);
    std::memcpy(out, features.data(), row_bytes());
  } else {
    thread_local std::vector<float> means;
    means.resize(features_);
    pool_patches(encoding_, pixels, means.data());
    std::ranges::transform(means, out, [](float mean) {
      return static_cast<char>(
          static_cast<int>(std::min(255.0F, steps_per_root * std::sqrt(mean) + 0.5F)));
    });
  }
}

}  // namespace polytome
