#include "polytome/system.hpp"

#include <sched.h>

#include <sys/resource.h>
#include <unistd.h>
#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

#include "base/quotas.hpp"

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

std::optional<std::size_t> memory_limit_of(const std::filesystem::path& group) {
  std::size_t limit = 0;
  if (!(std::ifstream(group / "memory.max") >> limit))
    std::ifstream(group / "memory.limit_in_bytes") >> limit;
  return limit > 0 ? std::optional(limit) : std::nullopt;
}

std::optional<std::size_t> tightest_quota(
    const std::filesystem::path& membership, const std::filesystem::path& root,
    const std::string& controller,
    std::optional<std::size_t> (*quota_in)(const std::filesystem::path&)) {
  std::optional<std::size_t> tightest;
  std::ifstream lines(membership);
  for (std::string id, controllers, group; std::getline(lines, id, ':') &&
                                           std::getline(lines, controllers, ':') &&
                                           std::getline(lines, group);) {
    if (!controllers.empty() && !("," + controllers + ",").contains("," + controller + ",")) {
      continue;
    }
    for (auto path = std::filesystem::path(group).relative_path();; path = path.parent_path()) {
      if (const auto quota = quota_in(root / controllers / path)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (path.empty()) break;
    }
  }
  return tightest;
}

/// Returns how many processes of one job a launcher has started on this machine.
std::size_t processes_on_machine() {
  for (const char* name :
       {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"}) {
    // Slurm writes "4(x2),3", and the first machines have the most.
    if (const char* count = std::getenv(name))
      return std::max(std::strtoul(count, nullptr, 10), 1UL);
  }
  return 1;
}

}  // namespace

std::optional<std::size_t> cpu_quota(const std::filesystem::path& membership,
                                     const std::filesystem::path& root) {
  return tightest_quota(membership, root, "cpu", quota_of);
}

std::optional<std::size_t> memory_quota(const std::filesystem::path& membership,
                                        const std::filesystem::path& root) {
  return tightest_quota(membership, root, "memory", memory_limit_of);
}

std::size_t available_memory() {
  static const auto quota = memory_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  std::size_t bytes =
      std::min<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), quota.value_or(-1));
  bytes /= processes_on_machine();
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    // Threads and the allocator reserve address space that they never fill.
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      bytes = std::min<std::size_t>(bytes, limit.rlim_cur / 3 * 2);
  }
  return bytes;
}

std::size_t available_threads() {
  static const auto quota = cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  cpu_set_t allowed;
  const std::size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                                : std::max(std::thread::hardware_concurrency(), 1U);
  // A launcher may or may not have bound its processes to their own cores.
  const std::size_t machine =
      quota.value_or(std::max<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN), cores));
  return std::clamp<std::size_t>(machine / processes_on_machine(), 1, cores);
}

std::string_view version() { return POLYTOME_VERSION; }

}  // namespace polytome
