#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "polytome/model.hpp"

namespace polytome {

/// Keeps keys in the order given, for people to read. Its look-ups are linear.
using Json = nlohmann::ordered_json;

/// Throws a DataError for text that is not JSON or is nested too deeply.
nlohmann::json parse_json(std::string_view text);

Json json_of(const Schema& schema);
Json json_of(const Member& member);

Schema schema_from(const nlohmann::json& json);
/// Everything but the tensors.
Member member_from(const nlohmann::json& json);

}  // namespace polytome
