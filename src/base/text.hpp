#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace polytome {

/// Without the spaces (no-break ones too), tabs and NULs around it.
std::string_view trimmed(std::string_view text);

/// The whole text as a number, "inf" and "nan" included, whatever the locale.
std::optional<double> parse_number(std::string_view text);

bool equal_ignoring_case(std::string_view a, std::string_view b);

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

/// With accents joined to their letters (NFC), so that text that looks the same is the same.
std::string composed(std::string_view text);

/// With full-width and other compatibility characters replaced by the usual ones (NFKC).
std::string in_plain_forms(std::string_view text);

/// With the first `count` characters in upper case, and the rest in lower case.
std::string with_capitals(std::string_view text, std::size_t count);

/// The words of the text, case-folded (NFKC), with one space before, between and after them.
void fold_words(std::string_view text, std::string& out);

/// A key under which "Body mass", "body_mass" and "BODYMASS" are the same.
std::string loose_key(std::string_view text);

/// Users' text made safe for a terminal: control characters and stray bytes are escaped, and text
/// longer than `most` characters is cut short.
std::string printable(std::string_view text, std::size_t most = 60);

/// printable(text) in single quotes.
std::string quote(std::string_view text);

/// "'a', 'b', 'c' and 4 more"
std::string quote_some(std::span<const std::string> texts, std::size_t most = 8);

/// "1 row", "60,000 rows"
std::string count_of(std::size_t count, std::string_view noun);

/// "60,000"
std::string with_commas(std::size_t count);

}  // namespace polytome
