#include "readers/elements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace polytome {
namespace {

/// IEEE binary16 has a sign bit, five exponent bits and ten fraction bits.
struct Half {
  std::uint16_t bits;
};

template <class T>
T value_of(T value) {
  return value;
}

float value_of(Half half) {
  const int exponent = (half.bits >> 10) & 31;
  const int fraction = half.bits & 1023;
  const int significand = fraction + (exponent > 0 ? 1024 : 0);
  const float special = fraction == 0 ? INFINITY : NAN;
  const auto step = std::bit_cast<float>((std::max(exponent, 1) - 25 + 127) << 23);  // 2^(e − 25)
  const float size = exponent == 31 ? special : static_cast<float>(significand) * step;
  return (half.bits >> 15) != 0 ? -size : size;
}

template <class T, bool BigEndian>
auto load(const char* bytes) {
  std::array<char, sizeof(T)> copy{};
  std::copy_n(bytes, sizeof(T), copy.begin());
  if (BigEndian) std::ranges::reverse(copy);
  return value_of(std::bit_cast<T>(copy));
}

template <class T, bool BigEndian>
ElementType type_of() {
  return {sizeof(T),
          [](const char* bytes) { return static_cast<double>(load<T, BigEndian>(bytes)); },
          [](const char* bytes, std::span<double> out) {
            for (std::size_t i = 0; i < out.size(); ++i)
              out[i] = static_cast<double>(load<T, BigEndian>(bytes + i * sizeof(T)));
          },
          [](const char* bytes) {
            const auto value = load<T, BigEndian>(bytes);
            return std::isnan(value) ? std::string() : fmt::to_string(+value);
          },
          std::is_same_v<T, std::uint8_t>};
}

template <class... Types>
std::optional<ElementType> of_size(std::size_t size, bool big_endian) {
  for (const ElementType& type :
       {big_endian ? type_of<Types, true>() : type_of<Types, false>()...}) {
    if (type.size == size) return type;
  }
  return std::nullopt;
}

}  // namespace

std::optional<ElementType> element_type(char kind, std::size_t size, bool big_endian) {
  switch (kind) {
    case 'f': return of_size<Half, float, double>(size, big_endian);
    case 'i':
      return of_size<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(size, big_endian);
    case 'u':
      return of_size<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(size, big_endian);
    default: return std::nullopt;
  }
}

std::string spell_number(double value) { return std::isnan(value) ? "" : fmt::to_string(value); }

}  // namespace polytome
