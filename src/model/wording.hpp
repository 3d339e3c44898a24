#pragma once

#include <string>

#include "polytome/parts.hpp"

namespace polytome {

/// Returns a sentence for each of the model's caveats, with what to do about it.
std::vector<std::string> describe_caveats(const ModelParts& model);

/// Returns a phrase for what the model answers, such as "the likeliest class".
std::string describe_decision(const ModelParts& model);

}  // namespace polytome
