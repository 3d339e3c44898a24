#pragma once

#include "base/buffer.hpp"
#include "data/columns.hpp"
#include "data/labels.hpp"

namespace polytome {

/// Turns the target and weight cells of a file's chunks into numbers.
class TargetParser {
 public:
  TargetParser(const Header& header, const Columns& columns, std::vector<std::string> known_classes)
      : header_(header), columns_(columns), index_(std::move(known_classes)) {}

  /// One index into names() per row, or no_label for a blank.
  void labels(const Chunk& chunk, std::int32_t* out);
  /// [rows][targets] of 0, 1 or NaN.
  void indicators(const Chunk& chunk, float* out) const;
  void weights(const Chunk& chunk, float* out) const;

  [[nodiscard]] const std::vector<std::string>& names() const { return index_.names(); }

 private:
  const Header& header_;
  const Columns& columns_;
  LabelIndex index_;
};

}  // namespace polytome
