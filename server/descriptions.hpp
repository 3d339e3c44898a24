// These functions build the documents in which the server describes itself.
#pragma once

#include "model/json.hpp"
#include "settings.hpp"

namespace polytome::server {

std::vector<std::string> media_types_of(const ModelParts& model);

/// Returns the body of /model.
Json describe_model(const ModelParts& model, std::size_t most_rows, const Settings& settings);

/// Returns the body of /openapi.json, with this model's own columns and classes.
Json describe_interface(const ModelParts& model, std::size_t most_rows, const Settings& settings);

}  // namespace polytome::server
