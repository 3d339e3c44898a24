#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace polytome {

/// A scratch file is on a disk and has no name, so it disappears however the process ends.
class ScratchFile {
 public:
  /// The default folder is the first of $TMPDIR, /var/tmp and "." that is writable and on a disk.
  explicit ScratchFile(const std::optional<std::string>& folder);
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  void append(std::span<const char> bytes);
  /// Several threads may read at once.
  void read(std::size_t offset, std::span<char> out) const;
  /// Asks the system to prefetch bytes that will soon be read.
  void expect(std::size_t offset, std::size_t count) const;

 private:
  [[noreturn]] void fail_to(std::string_view action) const;

  std::string folder_;
  int descriptor_ = -1;
  std::size_t size_ = 0;
};

}  // namespace polytome
