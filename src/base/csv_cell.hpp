#pragma once

#include <string>
#include <string_view>

namespace polytome {

/// Appends users' text as one CSV cell that a spreadsheet will not run.
void append_csv(std::string_view text, std::string& out);

}  // namespace polytome
