#pragma once

#include "fit/problem.hpp"

namespace polytome {

/// Returns the outputs whose unpenalized loss has no minimum, because the features separate some of
/// their rows from the others. It finds each that one input separates, even with ties at the
/// boundary, and each that the fitted `network` separates completely.
std::vector<std::size_t> separated_outputs(const Problem& problem, Backend& backend,
                                           const Network& network);

}  // namespace polytome
