#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;

namespace polytome {

/// The bytes of a plain or gzip file, in order. "-" is standard input.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  /// The file as messages name it.
  [[nodiscard]] const std::string& name() const { return name_; }

  [[nodiscard]] bool compressed() const;

  /// The next `count` bytes, or all that are left, without consuming them.
  std::string_view peek(std::size_t count);

  /// Returns fewer than `count` bytes only at the end of the file.
  std::size_t read(char* out, std::size_t count);

 private:
  std::size_t read_file(char* out, std::size_t count);

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string peeked_;
};

}  // namespace polytome
