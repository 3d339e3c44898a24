#include "polytome/system.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

#include "base/cpu_quota.hpp"

namespace polytome {
namespace {

std::optional<std::size_t> quota_of(const std::filesystem::path& group) {
  long long quota = 0;
  long long period = 0;
  // Version 2 has both numbers in one file ("max" for no quota); version 1 has two files (-1).
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::max(quota / period, 1LL);
}

}  // namespace

std::optional<std::size_t> cpu_quota(const std::filesystem::path& membership,
                                     const std::filesystem::path& root) {
  std::optional<std::size_t> tightest;
  std::ifstream lines(membership);
  for (std::string id, controllers, group; std::getline(lines, id, ':') &&
                                           std::getline(lines, controllers, ':') &&
                                           std::getline(lines, group);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    for (auto path = std::filesystem::path(group).relative_path();; path = path.parent_path()) {
      if (const auto quota = quota_of(root / controllers / path)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (path.empty()) break;
    }
  }
  return tightest;
}

std::size_t available_threads() {
  static const auto quota = cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  cpu_set_t allowed;
  const std::size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                                : std::max(std::thread::hardware_concurrency(), 1U);
  return std::min(cores, quota.value_or(cores));
}

std::string_view version() { return POLYTOME_VERSION; }

}  // namespace polytome
