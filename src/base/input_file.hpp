#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace polytome {

/// Bytes in order, from a file, from memory or from a filter over other bytes.
class InputFile {
 public:
  /// Returns fewer than `count` bytes only at the end.
  using Source = std::function<std::size_t(char* out, std::size_t count)>;
  /// Converts some of `in`, removes that from it and appends to `out`. Returns whether the input
  /// may end there.
  using Filter = std::function<bool(std::string_view& in, std::string& out)>;

  /// "-" is standard input.
  explicit InputFile(const std::filesystem::path& path);
  InputFile(std::string name, Source source) : name_(std::move(name)), source_(std::move(source)) {}
  /// The bytes are borrowed.
  static InputFile of_bytes(std::string name, std::string_view bytes);

  /// The file as messages name it.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// The next `count` bytes, or all that are left, without consuming them.
  std::string_view peek(std::size_t count);

  /// Returns fewer than `count` bytes only at the end of the file.
  std::size_t read(char* out, std::size_t count);
  void skip(std::size_t count) { taken_ += peek(count).size(); }

  /// From now on the bytes are the filter's output. `what` names its input for messages.
  void apply(Filter filter, std::string what);

 private:
  std::string name_;
  Source source_;
  std::string peeked_;
  std::size_t taken_ = 0;  // of `peeked_`
};

}  // namespace polytome
