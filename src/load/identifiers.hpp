// Finds columns that name rows, and say nothing about them.
#pragma once

#include "data/table.hpp"

namespace polytome {

/// A name such as "id" or "customerID" adds to the evidence of a column's values.
bool is_named_as_identifier(const std::string& name);

/// Whether a cell looks like a code or an address rather than a word.
inline bool looks_like_code(std::string_view cell) {
  return cell.find_first_of("0123456789@") != std::string_view::npos;
}

/// Whether a column of numbers numbers the rows.
bool is_numeric_identifier(const Table& table, const TableColumn& column);

}  // namespace polytome
