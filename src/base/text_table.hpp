#pragma once

#include <string>
#include <vector>

namespace polytome {

using Line = std::vector<std::string>;

/// Returns the text's display width in terminal columns.
std::size_t width_of(const std::string& text);

/// The first `left` columns are aligned left, and the others right.
std::string table_of(const std::vector<Line>& lines, std::size_t left = 1);

}  // namespace polytome
