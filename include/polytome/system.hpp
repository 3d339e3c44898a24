#pragma once

#include <cstddef>
#include <string_view>

namespace polytome {

std::string_view version();

/// Returns the instruction set that the kernels use on this machine, such as "AVX2".
std::string_view simd_target();

/// Returns the number of cores that this process may use, given its affinity and CPU quota.
std::size_t available_threads();

}  // namespace polytome
