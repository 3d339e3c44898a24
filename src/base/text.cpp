#include "base/text.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <numeric>

namespace polytome {
namespace {

/// Normalizes the text with these utf8proc options. Invalid UTF-8 is returned unchanged.
std::string mapped(std::string_view text, int options) {
  utf8proc_uint8_t* result = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &result, static_cast<utf8proc_option_t>(options | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(result, std::free);
  return size < 0 ? std::string(text) : std::string(result, result + size);
}

/// Returns the first character's length in bytes, or a negative number if it is not UTF-8.
utf8proc_ssize_t first_character(std::string_view text, utf8proc_int32_t& code) {
  return utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                          &code);
}

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view no_break_space = "\u00a0";
  const auto is_padding = [](char c) { return c == ' ' || c == '\t' || c == '\0'; };
  while (!text.empty() && (is_padding(text.front()) || text.starts_with(no_break_space))) {
    text.remove_prefix(is_padding(text.front()) ? 1 : no_break_space.size());
  }
  while (!text.empty() && (is_padding(text.back()) || text.ends_with(no_break_space))) {
    text.remove_suffix(is_padding(text.back()) ? 1 : no_break_space.size());
  }
  return text;
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = fast_float::from_chars(text.data(), end, value);
  if (result.ec == std::errc::invalid_argument || result.ptr != end) return std::nullopt;
  return value;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower, lower);
}

bool is_ascii(std::string_view text) {
  return std::accumulate(text.begin(), text.end(), 0, std::bit_or()) >> 7 == 0;
}

bool is_utf8(std::string_view text) {
  if (is_ascii(text)) return true;
  for (utf8proc_int32_t code = 0; !text.empty();) {
    const auto length = first_character(text, code);
    if (length < 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string composed(std::string_view text) {
  return is_ascii(text) ? std::string(text) : mapped(text, UTF8PROC_STABLE);
}

std::string in_plain_forms(std::string_view text) { return mapped(text, UTF8PROC_COMPAT); }

std::string with_capitals(std::string_view text, std::size_t count) {
  std::string result;
  for (std::size_t place = 0; !text.empty(); ++place) {
    utf8proc_int32_t code = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       std::ssize(text), &code);
    if (size < 0) break;
    text.remove_prefix(size);
    std::array<utf8proc_uint8_t, 4> bytes{};
    result.append(bytes.begin(),
                  bytes.begin() + utf8proc_encode_char(place < count ? utf8proc_toupper(code)
                                                                     : utf8proc_tolower(code),
                                                       bytes.data()));
  }
  return result;
}

void fold_words(std::string_view text, std::string& out) {
  std::string folded;
  if (!is_ascii(text)) text = folded = mapped(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
  out = ' ';
  while (!text.empty()) {
    const char c = lower(text[0]);
    bool in_word = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
    std::size_t length = 1;
    if (utf8proc_int32_t code = 0; (c & 0x80) != 0) {
      length = std::max<utf8proc_ssize_t>(first_character(text, code), 1);
      // Words consist of letters, marks, numbers, and symbols such as emoji.
      const utf8proc_category_t kind = utf8proc_category(code);
      in_word = kind <= UTF8PROC_CATEGORY_NO || kind == UTF8PROC_CATEGORY_SO;
    }
    if (in_word) {
      (out += c).append(text.substr(1, length - 1));
    } else if (out.back() != ' ') {
      out += ' ';
    }
    text.remove_prefix(length);
  }
  if (out.back() != ' ') out += ' ';
}

std::string loose_key(std::string_view text) {
  std::string key = mapped(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
  if (key.ends_with('.')) key.pop_back();
  std::erase_if(key, [](char c) { return c == ' ' || c == '_'; });
  return key;
}

std::string printable(std::string_view text, std::size_t most) {
  const bool keep_high_bytes = is_utf8(text);
  std::string shown;
  std::size_t characters = 0;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool continues_character = keep_high_bytes && (byte & 0xc0) == 0x80;
    if (!continues_character && ++characters > most) return shown + "...";
    if (byte < 0x20 || byte == 0x7f || (byte >= 0x80 && !keep_high_bytes)) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += c;
    }
  }
  return shown;
}

std::string quote(std::string_view text) { return fmt::format("'{}'", printable(text)); }

std::string quote_some(std::span<const std::string> texts, std::size_t most) {
  std::string list;
  for (const std::string& text : texts.first(std::min(texts.size(), most))) {
    list += (list.empty() ? "" : ", ") + quote(text);
  }
  if (texts.size() > most) list += fmt::format(" and {} more", with_commas(texts.size() - most));
  return list;
}

std::string count_of(std::size_t count, std::string_view noun) {
  if (count != 1 && noun.ends_with("ry")) {
    return fmt::format("{} {}ies", with_commas(count), noun.substr(0, noun.size() - 1));
  }
  const char* plural = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : plural);
}

std::string with_commas(std::size_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", with_commas(count / 1000), count % 1000);
}

}  // namespace polytome
