// These functions pack arrays into a string, to be stored or sent to another process.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/buffer.hpp"

namespace polytome {

template <class T>
void pack(std::string& out, const T* values, std::size_t count) {
  out.append(reinterpret_cast<const char*>(&count), sizeof count);
  if (count > 0) out.append(reinterpret_cast<const char*>(values), count * sizeof(T));
}

/// Removes the next array from `in`, and returns its bytes.
template <class T = char>
std::string_view unpack_bytes(std::string_view& in) {
  std::size_t count = 0;
  in.remove_prefix(in.copy(reinterpret_cast<char*>(&count), sizeof count));
  const std::string_view bytes = in.substr(0, count * sizeof(T));
  in.remove_prefix(bytes.size());
  return bytes;
}

template <class T>
void unpack_into(std::string_view& in, Buffer<T>& values) {
  const std::string_view bytes = unpack_bytes<T>(in);
  bytes.copy(reinterpret_cast<char*>(values.extend(bytes.size() / sizeof(T))), bytes.size());
}

/// Removes the next array from `in`, and returns its value. The array must have only one.
template <class T>
T unpack_one(std::string_view& in) {
  T value{};
  unpack_bytes<T>(in).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

}  // namespace polytome
