#pragma once

#include <optional>

#include "data/labels.hpp"
#include "load/columns.hpp"
#include "polytome/error.hpp"

namespace polytome {

class TooManyLabels : public DataError {
 public:
  using DataError::DataError;
};

/// Turns the target and weight cells of a file's chunks into numbers.
class TargetParser {
 public:
  /// Adds the targets, then the weight, to the selection's text slots.
  TargetParser(const Header& header, const Columns& columns, Selection& selection,
               std::vector<std::string> known_classes, std::vector<std::string> missing_labels);

  /// Writes one index into names() per row, or no_label for a blank.
  void labels(const Chunk& chunk, std::int32_t* out);
  /// Appends a sparse row for each row, whose indices are those of its labels in names().
  void lists(const Chunk& chunk, std::string_view separator, SparseRows& out);
  /// Writes [rows][targets] of 0, 1 or NaN.
  void indicators(const Chunk& chunk, float* out) const;
  void weights(const Chunk& chunk, float* out) const;

  [[nodiscard]] const std::vector<std::string>& names() const { return index_.names(); }

 private:
  std::int32_t label_of(const Chunk& chunk, std::size_t row, std::string_view cell);

  const Header& header_;
  const Columns& columns_;
  std::size_t first_slot_;
  LabelIndex index_;
  std::vector<std::string> missing_labels_;
};

/// Writes [rows][labels] of 0 and 1, and ignores any index of `labels` or more.
void spread_lists(const SparseMatrix& lists, std::size_t labels, float* out);

/// Throws the DataError which says that no row has one of the model's classes.
[[noreturn]] void refuse_foreign_labels(std::string_view source, std::span<const std::string> found,
                                        std::span<const std::string> known);

}  // namespace polytome
