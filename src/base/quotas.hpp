#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace polytome {

/// Returns the tightest CPU quota, in whole cores, of the control groups listed in `membership`
/// (such as /proc/self/cgroup) and their ancestors under `root` (such as /sys/fs/cgroup).
std::optional<std::size_t> cpu_quota(const std::filesystem::path& membership,
                                     const std::filesystem::path& root);

/// Returns the tightest memory quota, in bytes, of the control groups that cpu_quota reads.
std::optional<std::size_t> memory_quota(const std::filesystem::path& membership,
                                        const std::filesystem::path& root);

/// Returns the smallest of the machine's memory, the control group's quota and this process's
/// limits. Under mpirun, the first two are divided among the processes of one machine.
std::size_t available_memory();

}  // namespace polytome
