// Finds columns that name rows or subjects, and say nothing about them.
#pragma once

#include "data/examples.hpp"

namespace polytome {

/// A name such as "id" or "customerID" adds to the evidence of a column's values.
bool is_named_as_identifier(const std::string& name);

/// Whether a cell looks like a code or an address rather than a word.
inline bool looks_like_code(std::string_view cell) {
  return cell.find_first_of("0123456789@") != std::string_view::npos;
}

/// Whether a column of numbers numbers the rows.
bool is_numeric_identifier(const Table& table, const TableColumn& column);

/// A column whose values repeat, and each keep to one label, as a patient's number does.
struct SubjectColumn {
  std::size_t feature = 0;
  std::size_t subjects = 0;
  bool is_identifier = false;  // Otherwise it may be a measurement of the subject, and stays.
};

/// Returns such columns, with the best one to group the rows by first. It passes over those whose
/// type the user gave.
std::vector<SubjectColumn> find_subjects(const Examples& examples);

}  // namespace polytome
