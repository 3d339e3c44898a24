#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace polytome {

/// The tightest CPU quota, in whole cores, on the control groups listed in `membership` (as in
/// /proc/self/cgroup) and their ancestors under `root` (as in /sys/fs/cgroup).
std::optional<std::size_t> cpu_quota(const std::filesystem::path& membership,
                                     const std::filesystem::path& root);

/// The same for memory, in bytes.
std::optional<std::size_t> memory_quota(const std::filesystem::path& membership,
                                        const std::filesystem::path& root);

/// The least of the machine's memory, its control group's quota and this process's limits. Under
/// mpirun, the processes of one machine share the first two.
std::size_t available_memory();

}  // namespace polytome
