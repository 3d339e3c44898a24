// The safetensors layout, with a checksum: the header's length in 8 bytes, a JSON header, and the
// tensors' bytes.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace polytome {

struct Tensor {
  std::string type;  // "F32" or "F64"
  std::vector<std::size_t> shape;
  std::string_view bytes;

  template <class T>
  static Tensor of(std::span<const T> values, std::vector<std::size_t> shape) {
    return {type_name<T>(),
            std::move(shape),
            {reinterpret_cast<const char*>(values.data()), values.size_bytes()}};
  }

  template <class T>
  static const char* type_name() {
    return sizeof(T) == 8 ? "F64" : "F32";
  }
};

/// It borrows the tensors' bytes.
struct TensorFile {
  std::map<std::string, std::string> metadata;
  std::map<std::string, Tensor> tensors;
};

/// How many leading bytes `has_checksummed_header` looks at.
inline constexpr std::size_t signature_size = 37;

bool has_checksummed_header(std::string_view start);

std::string serialize(const TensorFile& file);

/// Throws a DataError unless the checksum holds and the tensors lie within the bytes.
TensorFile deserialize(std::string_view bytes);

}  // namespace polytome
