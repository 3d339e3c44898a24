// These types and functions read the numbers in binary file formats.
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
  /// Formats the number exactly, even an integer that a double would round.
  std::string (*spell)(const char* bytes);
  bool is_byte;
};

/// `kind` is f, i or u: floating-point, signed or unsigned.
std::optional<ElementType> element_type(char kind, std::size_t size, bool big_endian = false);

/// Returns the shortest text that parses back to the value, or an empty string for NaN.
std::string spell_number(double value);

}  // namespace polytome
