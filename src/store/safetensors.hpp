// Files use the safetensors layout, with a checksum: the header's length in 8 bytes, a JSON header,
// and the tensors' bytes.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace polytome {

struct Tensor {
  std::string type;  // "F64", "F32" or "U32"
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
    if (std::is_integral_v<T>) return "U32";
    return sizeof(T) == 8 ? "F64" : "F32";
  }
};

/// A TensorFile borrows its tensors' bytes.
struct TensorFile {
  std::map<std::string, std::string> metadata;
  std::map<std::string, Tensor> tensors;

  /// Throws a DataError unless there is such a tensor.
  [[nodiscard]] std::string_view bytes_of(const std::string& name, std::string_view type,
                                          std::size_t element_size,
                                          const std::vector<std::size_t>& shape) const;

  template <class T>
  void append_to(std::vector<T>& values, const std::string& name,
                 const std::vector<std::size_t>& shape) const {
    const std::string_view bytes = bytes_of(name, Tensor::type_name<T>(), sizeof(T), shape);
    const std::size_t before = values.size();
    values.resize(before + bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(values.data() + before), bytes.size());
  }

  /// These two take a tensor with one axis, of any length. An empty one is absent from the file.
  template <class T>
  void write_vector(const std::string& name, const std::vector<T>& values) {
    if (!values.empty()) tensors[name] = Tensor::of<T>(values, {values.size()});
  }
  template <class T>
  void read_vector(const std::string& name, std::vector<T>& values) const {
    const auto found = tensors.find(name);
    if (found != tensors.end()) append_to(values, name, {found->second.bytes.size() / sizeof(T)});
  }
};

/// `has_checksummed_header` looks at this many leading bytes.
inline constexpr std::size_t signature_size = 37;

bool has_checksummed_header(std::string_view start);

std::string serialize(const TensorFile& file);

/// Throws a DataError unless the checksum holds and the tensors lie within the bytes.
TensorFile deserialize(std::string_view bytes);

}  // namespace polytome
