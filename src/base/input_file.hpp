#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace polytome {

/// Reads bytes sequentially from a file, from memory or from a filter over another input.
class InputFile {
 public:
  /// A Source writes up to `count` bytes and returns how many, which is fewer only at the end.
  using Source = std::function<std::size_t(char* out, std::size_t count)>;
  /// A Filter consumes a prefix of `in` and appends the converted bytes to `out`. It returns
  /// whether the input may validly end at that point.
  using Filter = std::function<bool(std::string_view& in, std::string& out)>;

  /// The path "-" means standard input.
  explicit InputFile(const std::filesystem::path& path);
  InputFile(std::string name, Source source) : name_(std::move(name)), source_(std::move(source)) {}
  /// Reads from `bytes`, which must outlive the result.
  static InputFile of_bytes(std::string name, std::string_view bytes);

  /// Returns the file's name for use in messages.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Returns the next `count` bytes, or all that are left, without consuming them.
  std::string_view peek(std::size_t count);

  /// Returns fewer than `count` bytes only at the end of the file.
  std::size_t read(char* out, std::size_t count);
  void skip(std::size_t count) { taken_ += peek(count).size(); }

  /// Passes all later bytes through the filter. `what` names the filter's input in messages.
  void apply(Filter filter, std::string what);

 private:
  std::string name_;
  Source source_;
  std::string peeked_;
  std::size_t taken_ = 0;  // This many bytes of `peeked_` are already consumed.
};

}  // namespace polytome
