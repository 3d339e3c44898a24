#pragma once

#include "evaluate/row_sample.hpp"
#include "model/json.hpp"

namespace polytome {

/// Places the sample's rows on a plane: a model's two numeric features, with its decision regions,
/// or else a projection. Without `points`, no single row is shown.
Json map_of(const Model& model, const RowSample& sample, bool points, std::size_t threads);

}  // namespace polytome
