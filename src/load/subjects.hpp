#pragma once

#include "data/examples.hpp"

namespace polytome {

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
