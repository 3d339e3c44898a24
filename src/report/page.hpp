#pragma once

#include <string>

#include "model/json.hpp"

namespace polytome {

enum class Page { report, lab };

/// The page's HTML from src/report/web, with its style, its scripts and `data` inside it.
std::string assemble_page(Page page, const Json& data);

/// To five significant digits, which is all that a chart shows.
double rounded(double value);

}  // namespace polytome
