#pragma once

#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "options/spelling.hpp"

namespace polytome {

/// A sound file has something that only a later release knows.
class NewerFormat : public DataError {
 public:
  using DataError::DataError;
};

/// Keeps keys in the order given, for people to read. Its look-ups are linear.
using Json = nlohmann::ordered_json;

/// Throws a DataError for text that is not JSON or is nested too deeply.
nlohmann::json parse_json(std::string_view text);

std::size_t count_from(const nlohmann::json& json);

template <class Enum>
Enum word_from(const nlohmann::json& json) {
  const auto word = json.get<std::string>();
  const auto value = parse_word<Enum>(word);
  if (!value) fail<NewerFormat>("{} is not known", quote(word));
  return *value;
}

}  // namespace polytome
