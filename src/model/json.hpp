#pragma once

#include "polytome/model.hpp"
#include "store/json.hpp"

namespace polytome {

Json json_of(const Schema& schema);
Json json_of(const Member& member);
/// Without the quantiles.
Json json_of(const Validation& validation);

Validation validation_from(const nlohmann::json& json);
Schema schema_from(const nlohmann::json& json);
/// Everything but the tensors.
Member member_from(const nlohmann::json& json);

}  // namespace polytome
