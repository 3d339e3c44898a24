// The sizes past which input is refused. docs/data.md lists them for users.
#pragma once

#include <cstddef>

namespace polytome::limits {

inline constexpr std::size_t rows = 2'000'000'000;
inline constexpr std::size_t columns = 1'000'000;
inline constexpr std::size_t classes = 10'000;
inline constexpr std::size_t record_bytes = std::size_t{64} << 20;
inline constexpr std::size_t layers = 1'000;
inline constexpr std::size_t units = 1'000'000;
inline constexpr std::size_t parameters = 500'000'000;
inline constexpr int json_depth = 32;
// Leaves room to subtract two values and sum many products in float32.
inline constexpr double magnitude = 1e30;

}  // namespace polytome::limits
