#pragma once

#include "polytome/model.hpp"
#include "store/json.hpp"

namespace polytome {

Json json_of(const Schema& schema);
Json json_of(const Member& member);
/// The quantiles are tensors, and so are left out.
Json json_of(const Validation& validation);

Json json_of(std::span<const Caveat> caveats);

std::vector<Caveat> caveats_from(const nlohmann::json& json);
Validation validation_from(const nlohmann::json& json);
Schema schema_from(const nlohmann::json& json);
History history_from(const nlohmann::json& member);

}  // namespace polytome
