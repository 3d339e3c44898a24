// This is the CSV reader's fast path for a cell that holds only a number.
#pragma once

#include <fast_float/fast_float.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "base/limits.hpp"

namespace polytome {

/// This many bytes past a record's end must be readable.
inline constexpr std::size_t number_overrun = 16;

/// Reads a cell of digits that a delimiter follows. This loop suits pixels and counts, whose
/// lengths repeat enough for the branch predictor to guess them.
inline bool read_count(char*& cursor, char delimiter, double& value) {
  char* stop = cursor;
  std::uint64_t count = 0;
  for (unsigned digit = 0; (digit = static_cast<unsigned char>(*stop) - '0') < 10; ++stop) {
    count = count * 10 + digit;
  }
  if (stop == cursor || stop - cursor > 15 || *stop != delimiter) return false;
  value = static_cast<double>(static_cast<std::int64_t>(count));
  cursor = stop;
  return true;
}

struct DigitRun {
  std::uint64_t value;
  unsigned length;  // A run has at most 8 digits.
};

/// Parses the leading digits of eight bytes without a loop, whose exit would be mispredicted.
inline DigitRun leading_digits(const char* text) {
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  word ^= '0' * each_byte;
  // Adding 118 sets the top bit of a byte above 9. A carry spoils only later bytes.
  const unsigned length =
      std::countr_zero(((word + 118 * each_byte) | word) & (128 * each_byte)) / 8;
  word = word << (32 - 4 * length) << (32 - 4 * length);
  // Adjacent digits are combined into pairs, then fours, then all eight.
  word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
  word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
  return {(word * 10'000 + (word >> 32)) & 0xffffffff, length};
}

/// Reads a number whose decimal mark, if it has one, is `mark`, and moves the cursor past it.
/// Returns false for any other cell. `end` must point at a line end.
inline bool read_plain_number(char*& cursor, const char* end, char delimiter, char mark,
                              double& value) {
  static constexpr std::array<std::uint64_t, 9> powers{
      1, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};
  const std::uint64_t negative = *cursor == '-' ? 1 : 0;
  const char* stop = cursor + negative;
  auto [digits, length] = leading_digits(stop);
  std::uint64_t divisor = 1;
  stop += length;
  if (*stop == mark && stop != end) {
    ++stop;
    for (DigitRun run{0, 8}; run.length == 8 && length < 16; stop += run.length) {
      run = leading_digits(stop);
      digits = digits * powers[run.length] + run.value;
      divisor *= powers[run.length];
      length += run.length;
    }
  }
  if (length > 0 && length < 16 && (*stop == delimiter || stop == end)) {
    // Both are exact as doubles, so the quotient is correctly rounded.
    const double size = static_cast<double>(static_cast<std::int64_t>(digits)) /
                        static_cast<double>(static_cast<std::int64_t>(divisor));
    value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(size) | negative << 63);
  } else {
    const auto result = fast_float::from_chars_advanced(
        cursor, end, value, fast_float::parse_options(fast_float::chars_format::general, mark));
    stop = result.ptr;
    if (result.ec != std::errc() || (*stop != delimiter && stop != end) ||
        !(std::abs(value) <= limits::magnitude)) {
      return false;
    }
  }
  cursor += stop - cursor;
  return true;
}

}  // namespace polytome
