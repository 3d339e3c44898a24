#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "options/spelling.hpp"
#include "polytome/explain.hpp"
#include "polytome/model.hpp"

namespace polytome {

/// Keeps keys in the order given, for people to read. Its look-ups are linear.
using Json = nlohmann::ordered_json;

/// Throws a DataError for text that is not JSON or is nested too deeply.
nlohmann::json parse_json(std::string_view text);

std::size_t count_from(const nlohmann::json& json);

template <class Enum>
Enum word_from(const nlohmann::json& json) {
  const auto word = json.get<std::string>();
  const auto value = parse_word<Enum>(word);
  if (!value) fail("{} is not known", quote(word));
  return *value;
}

Json json_of(const Schema& schema);
Json json_of(const Member& member);
Json json_of(const Evaluation& result);
Json json_of(const Importance& column);
/// Without the quantiles.
Json json_of(const Validation& validation);

Validation validation_from(const nlohmann::json& json);
Schema schema_from(const nlohmann::json& json);
/// Everything but the tensors.
Member member_from(const nlohmann::json& json);

}  // namespace polytome
