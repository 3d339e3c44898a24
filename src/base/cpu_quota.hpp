#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace polytome {

/// The tightest CPU quota, in whole cores, on the control groups listed in `membership` (as in
/// /proc/self/cgroup) and their ancestors under `root` (as in /sys/fs/cgroup).
std::optional<std::size_t> cpu_quota(const std::filesystem::path& membership,
                                     const std::filesystem::path& root);

}  // namespace polytome
