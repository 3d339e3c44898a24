#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "polytome/options.hpp"

namespace polytome {

/// Runs an ONNX model with one float32 input. ONNX Runtime is loaded at first use, and its errors
/// are thrown as DataErrors.
class OnnxSession {
 public:
  struct Result {
    std::vector<std::int64_t> shape;
    std::vector<float> values;
  };

  /// Returns whether the loaded ONNX Runtime supports CUDA.
  static bool can_use_gpu();
  /// The model runs on the GPU if that is asked for and can be used.
  static std::unique_ptr<OnnxSession> open(std::string_view model, Device device);
  virtual ~OnnxSession() = default;

  /// An axis of variable length is reported as −1.
  [[nodiscard]] virtual std::vector<std::int64_t> input_shape() const = 0;
  [[nodiscard]] virtual std::optional<std::string> metadata(const char* key) const = 0;
  /// Returns the first output. The model runs on the calling thread, and calls may be concurrent.
  [[nodiscard]] virtual Result run(std::span<const float> input,
                                   std::span<const std::int64_t> shape) const = 0;
};

}  // namespace polytome
