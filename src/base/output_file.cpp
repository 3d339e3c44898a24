#include "polytome/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "base/text.hpp"
#include "polytome/error.hpp"

namespace polytome {

OutputFile::OutputFile(std::filesystem::path path) : path_(std::move(path)) {
  struct stat existing{};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (path_ == "-" || path_ == "/dev/stdout") {
    descriptor_ = dup(STDOUT_FILENO);
  } else if (path_.empty() || (exists && !S_ISREG(existing.st_mode))) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else if (!exists || access(path_.c_str(), W_OK) == 0) {
    // Replace the file that a link points to, not the link.
    destination_ = exists ? std::filesystem::canonical(path_) : path_;
    temporary_ =
        destination_.parent_path() / fmt::format(".polytome-{:08x}.tmp", std::random_device()());
    const mode_t mode = exists ? existing.st_mode & 0777 : 0666;
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor_ >= 0 && exists) fchmod(descriptor_, mode);  // Undo the umask.
  }
  if (descriptor_ < 0) fail();
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void OutputFile::commit() {
  if (temporary_.empty()) return;
  if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0 ||
      rename(temporary_.c_str(), destination_.c_str()) != 0) {
    fail();
  }
  temporary_.clear();
  // The new name survives a power cut only once its folder is synced.
  const int folder = open((destination_.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC);
  if (folder >= 0) {
    fsync(folder);
    close(folder);
  }
}

void OutputFile::fail() const {
  const int error = errno;
  const std::string name = path_ == "-" ? "standard output" : printable(path_.string(), 4096);
  throw FileError(fmt::format("cannot write {}: {}", name, std::generic_category().message(error)),
                  error);
}

}  // namespace polytome
