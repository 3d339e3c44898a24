#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace polytome {

/// Strips spaces, no-break spaces, tabs and NULs from both ends.
std::string_view trimmed(std::string_view text);

/// Parses the whole text as a number, whatever the locale. It accepts "inf" and "nan".
std::optional<double> parse_number(std::string_view text);

bool equal_ignoring_case(std::string_view a, std::string_view b);

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

/// Joins accents to their letters (NFC), so that text that looks the same compares equal.
std::string composed(std::string_view text);

/// Replaces full-width and other compatibility characters with the usual ones (NFKC).
std::string in_plain_forms(std::string_view text);

/// Puts the first `count` characters in upper case, and the rest in lower case.
std::string with_capitals(std::string_view text, std::size_t count);

/// Writes the text's words, case-folded (NFKC), with one space before, between and after them.
void fold_words(std::string_view text, std::string& out);

/// Returns a key under which "Body mass", "body_mass" and "BODYMASS" are equal.
std::string loose_key(std::string_view text);

/// Makes users' text safe for a terminal: control characters and invalid bytes are escaped, and
/// text longer than `most` characters is truncated.
std::string printable(std::string_view text, std::size_t most = 60);

/// Returns printable(text) in single quotes.
std::string quote(std::string_view text);

/// Returns a list such as "'a', 'b', 'c' and 4 more".
std::string quote_some(std::span<const std::string> texts, std::size_t most = 8);

/// Returns text such as "1 row" or "60,000 rows".
std::string count_of(std::size_t count, std::string_view noun);

/// Returns text such as "60,000".
std::string with_commas(std::size_t count);

}  // namespace polytome
