#include "data/table.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace polytome {

std::string cell_name(const Header& header, std::size_t place, std::size_t column) {
  return fmt::format("{}, row {}, column {}", header.source, place, quote(header.columns[column]));
}

}  // namespace polytome
