#pragma once

#include <filesystem>
#include <string_view>

namespace polytome {

/// Writes a file atomically: to a temporary file beside it, which `commit` syncs and renames.
/// Without a commit, an earlier file at the path stays whole. Devices and pipes are written
/// directly, and "-" is standard output.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

  /// Returns the file that a signal handler should unlink, or an empty path if there is none.
  [[nodiscard]] const std::filesystem::path& temporary_path() const { return temporary_; }

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

}  // namespace polytome
