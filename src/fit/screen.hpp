#pragma once

#include "fit/run.hpp"

namespace polytome {

/// Looks for what would make a new model's scores misleading, and returns what the user should
/// know. If the run holds out rows of its own and a column names their subjects, it groups the rows
/// by that column and takes it out of the features.
std::vector<Caveat> screen(Examples& examples, const Run& run);

}  // namespace polytome
