// Features from small patches: one matrix product per picture, and no backward pass.
// docs/model-file.md has the formulas.
#pragma once

#include "images/picture.hpp"
#include "polytome/encoder.hpp"

namespace polytome {

/// Added to a patch's variance, so that a flat one is not blown up into noise.
inline constexpr float least_patch_variance = 10;
inline constexpr float response_threshold = 0.5;
/// Roots of mean responses rarely pass 2, and a byte each is a quarter of the memory.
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

/// Each filter's response of either sign, and each channel's brightness.
inline std::size_t features_per_cell(const ImageEncoding& encoding) {
  return 2 * filter_count(encoding) + encoding.channels;
}

/// Sets the filters: whitened patches of these pictures, which have the encoding's size.
void learn_filters(std::span<const std::uint8_t> pictures, std::size_t count, std::uint64_t seed,
                   ImageEncoding& encoding);

/// Writes [grid][grid][features per cell] of means, before their square root.
void pool_patches(const ImageEncoding& encoding, const std::uint8_t* pixels, float* out);

}  // namespace polytome
