#pragma once

#include "base/fail.hpp"
#include "polytome/model.hpp"

namespace polytome {

inline void require(bool condition, std::string_view otherwise) {
  if (!condition) fail("{}", otherwise);
}

/// Throws unless the parts make a model that can predict and be saved.
void check_parts(const ModelParts& parts);

}  // namespace polytome
