// A target must hold classes, and not measurements, sentences or identifiers.
#pragma once

#include "data/examples.hpp"

namespace polytome {

/// Throws a DataError, which names the likeliest right column, unless the labels look like classes.
void require_classes(const Examples& examples);

/// Returns the remedy for a wrong target, such as "choose another with `target`, such as 'sex'".
std::string target_remedy(const Table& table);

}  // namespace polytome
