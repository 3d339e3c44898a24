// The numbers of binary formats.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace polytome {

struct ElementType {
  std::size_t size;
  double (*read)(const char* bytes);
  void (*read_many)(const char* bytes, std::span<double> out);
  /// In full, where a double would round a long integer.
  std::string (*spell)(const char* bytes);
  bool is_byte;
};

/// `kind` is f, i or u: floating-point, signed or unsigned.
std::optional<ElementType> element_type(char kind, std::size_t size, bool big_endian = false);

/// The shortest text that reads back as the value; empty for NaN.
std::string spell_number(double value);

}  // namespace polytome
