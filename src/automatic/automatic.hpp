// This fits the automatic model. docs/automatic.md describes the method.
#pragma once

#include "automatic/time_budget.hpp"
#include "fit/prepare.hpp"

namespace polytome {

/// Gives the model its members, blend weights, calibration, decision rule and validation scores.
void fit_automatic(const Prepared& prepared, ModelParts& model);

}  // namespace polytome
