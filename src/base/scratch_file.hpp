#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace polytome {

/// A file on a disk that never has a name, so that it is gone however the process ends.
class ScratchFile {
 public:
  /// Without a folder, it takes the first of $TMPDIR, /var/tmp and "." that will do.
  explicit ScratchFile(const std::optional<std::string>& folder);
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  void append(std::span<const char> bytes);
  /// Calls may overlap.
  void read(std::size_t offset, std::span<char> out) const;
  /// Starts the disk on bytes that will soon be read.
  void expect(std::size_t offset, std::size_t count) const;

 private:
  [[noreturn]] void fail_to(std::string_view action) const;

  std::string folder_;
  int descriptor_ = -1;
  std::size_t size_ = 0;
};

}  // namespace polytome
