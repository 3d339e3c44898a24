// Input that exceeds these limits is refused. docs/data.md lists them for users.
#pragma once

#include <cstddef>

namespace polytome::limits {

inline constexpr std::size_t rows = 2'000'000'000;
inline constexpr std::size_t columns = 1'000'000;
inline constexpr std::size_t classes = 10'000;
inline constexpr std::size_t record_bytes = std::size_t{64} << 20;
inline constexpr std::size_t feature_index = 2'000'000'000;
// Compressed data may expand to this size or by this ratio, whichever allows more.
inline constexpr std::size_t unpacked_bytes = std::size_t{128} << 20;
inline constexpr std::size_t unpacked_ratio = 200;
inline constexpr std::size_t pixels = 100'000'000;
inline constexpr std::size_t image_side = 1'024;  // This applies after resizing.
inline constexpr std::size_t layers = 1'000;
inline constexpr std::size_t units = 1'000'000;
inline constexpr std::size_t parameters = 500'000'000;
inline constexpr int json_depth = 32;
// This limit leaves room to subtract two values and to sum many products in float32.
inline constexpr double magnitude = 1e30;

}  // namespace polytome::limits
