#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace polytome {

/// An ONNX model with one float32 input, run by ONNX Runtime, which is loaded at first use. Its
/// errors are DataErrors.
class OnnxSession {
 public:
  struct Result {
    std::vector<std::int64_t> shape;
    std::vector<float> values;
  };

  explicit OnnxSession(std::string_view model);

  /// An axis of any length is −1.
  [[nodiscard]] std::vector<std::int64_t> input_shape() const;
  [[nodiscard]] std::optional<std::string> metadata(const char* key) const;
  /// The first output. It runs on the calling thread, and calls may overlap.
  [[nodiscard]] Result run(std::span<const float> input, std::span<const std::int64_t> shape) const;

 private:
  std::shared_ptr<void> session_;
  std::string input_name_;
  std::string output_name_;
};

}  // namespace polytome
