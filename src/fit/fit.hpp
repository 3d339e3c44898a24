#pragma once

#include "fit/prepare.hpp"

namespace polytome {

/// Trains the linear model or the networks that the options describe, or those that the model has.
void fit_members(const Prepared& prepared, ModelParts& model);

}  // namespace polytome
