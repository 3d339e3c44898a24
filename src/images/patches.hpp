// Features from small patches take one matrix product per picture, and no backward pass.
// docs/model-file.md has the formulas.
#pragma once

#include "images/picture.hpp"
#include "polytome/encoder.hpp"

namespace polytome {

/// This is added to a patch's variance, so that normalizing a flat patch does not amplify noise.
inline constexpr float least_patch_variance = 10;
inline constexpr float response_threshold = 0.5;
/// A feature is a byte, 127.5 · √(mean response), to quarter the memory. The root rarely passes 2.
inline constexpr float steps_per_root = 127.5F;

inline PictureSize size_of(const ImageEncoding& encoding) {
  return {encoding.height, encoding.width, encoding.channels};
}

inline std::size_t patch_values(const ImageEncoding& encoding) {
  return encoding.patch * encoding.patch * encoding.channels;
}

inline std::size_t filter_count(const ImageEncoding& encoding) {
  return encoding.filters.size() / (patch_values(encoding) + 1);
}

/// A cell has each filter's positive and negative response, and each channel's brightness.
inline std::size_t features_per_cell(const ImageEncoding& encoding) {
  return 2 * filter_count(encoding) + encoding.channels;
}

/// Sets the filters to whitened patches of these pictures, which must have the encoding's size.
void learn_filters(std::span<const std::uint8_t> pictures, std::size_t count, std::uint64_t seed,
                   ImageEncoding& encoding);

/// Writes the mean responses as [grid][grid][features per cell], before the square root is taken.
void pool_patches(const ImageEncoding& encoding, const std::uint8_t* pixels, float* out);

}  // namespace polytome
