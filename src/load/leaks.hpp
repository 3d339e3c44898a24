#pragma once

#include "data/examples.hpp"

namespace polytome {

/// Returns a caveat for each column that gives the label away: as a copy of it, by its values, or
/// by its blanks. Such a column is often filled in only after the label is known.
std::vector<Caveat> find_leaks(const Examples& examples);

}  // namespace polytome
