#pragma once

#include <string>

#include "model/json.hpp"

namespace polytome {

enum class Page { report, lab };

/// Returns the page's HTML from src/report/web, with its style, scripts and `data` inlined.
std::string assemble_page(Page page, const Json& data);

/// Rounds to five significant digits, which is all that a chart shows.
double rounded(double value);

}  // namespace polytome
