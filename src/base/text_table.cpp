#include "base/text_table.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace polytome {

std::size_t width_of(const std::string& text) {
  // The padding that fmt adds to reach a known width reveals the text's display width.
  return text.size() - (fmt::formatted_size("{:{}}", text, text.size()) - text.size());
}

std::string table_of(const std::vector<Line>& lines, std::size_t left) {
  std::vector<std::size_t> widths(lines[0].size());
  for (const Line& line : lines) {
    for (std::size_t j = 0; j < line.size(); ++j)
      widths[j] = std::max(widths[j], width_of(line[j]));
  }
  std::string text;
  for (const Line& line : lines) {
    for (std::size_t j = 0; j < line.size(); ++j) {
      const std::string padding(widths[j] - width_of(line[j]), ' ');
      text += (j > 0 ? "  " : "") + (j < left ? line[j] + padding : padding + line[j]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace polytome
