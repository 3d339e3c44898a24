#include "base/scratch_file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>
#include <vector>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace polytome {
namespace {

bool is_in_memory(const std::string& folder) {
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 &&
         (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

}  // namespace

ScratchFile::ScratchFile(const std::optional<std::string>& folder) {
  const char* temporary = std::getenv("TMPDIR");
  const auto candidates =
      folder ? std::vector{*folder}
             : std::vector<std::string>{temporary != nullptr ? temporary : "", "/var/tmp", "."};
  for (const std::string& candidate : candidates) {
    folder_ = candidate;
    if (is_in_memory(candidate)) continue;
    descriptor_ = open(candidate.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (descriptor_ >= 0) return;
  }
  if (is_in_memory(folder_))
    fail<UsageError>("{} is kept in memory (tmpfs); give a folder on a disk as `cache`",
                     printable(folder_, 4096));
  fail_to("make");
}

ScratchFile::~ScratchFile() { close(descriptor_); }

void ScratchFile::append(std::span<const char> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_to("write");
    if (count < 0) continue;
    size_ += count;
    bytes = bytes.subspan(count);
  }
}

void ScratchFile::read(std::size_t offset, std::span<char> out) const {
  while (!out.empty()) {
    errno = EIO;
    const ssize_t count = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count <= 0 && errno != EINTR) fail_to("read");
    if (count <= 0) continue;
    offset += count;
    out = out.subspan(count);
  }
}

void ScratchFile::expect(std::size_t offset, std::size_t count) const {
  posix_fadvise(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(count),
                POSIX_FADV_WILLNEED);
}

void ScratchFile::fail_to(std::string_view action) const {
  const int error = errno;
  throw FileError(
      fmt::format(
          "cannot {} the cache in {}: {}; make room there, or give another folder as `cache`",
          action, printable(folder_, 4096), std::generic_category().message(error)),
      error);
}

}  // namespace polytome
