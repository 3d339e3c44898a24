#pragma once

#include "evaluate/row_sample.hpp"
#include "model/json.hpp"

namespace polytome {

/// The sample's rows on a plane. For a model of two numbers that plane is theirs, with the model's
/// answer at every place; otherwise it is a projection. Without `points`, no single row is shown.
Json map_of(const Model& model, const RowSample& sample, bool points, std::size_t threads);

}  // namespace polytome
