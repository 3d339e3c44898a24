// The CSV tokenizer: bytes into records, and a record into cells.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/input_file.hpp"
#include "data/table.hpp"

namespace polytome {

/// Cuts a file into records: lines, except that a quoted cell may hold line breaks. Records with no
/// content are skipped.
class RecordSplitter {
 public:
  RecordSplitter(InputFile file, char delimiter, char line_end);

  /// Takes whole records until there are at least `least_rows` and about `least_bytes`. Record r
  /// runs from offsets[2r] to offsets[2r + 1] of `bytes`, and a line end follows it.
  bool next(Chunk& chunk, std::size_t least_rows, std::size_t least_bytes);

 private:
  /// Where the record that starts at `begin` ends; nothing if that is past `end`.
  [[nodiscard]] const char* find_end(const char* begin, const char* end, std::size_t& lines) const;
  void read_more(Buffer<char>& bytes, std::size_t record_start);

  InputFile file_;
  char delimiter_;
  char line_end_;
  std::string carried_;  // Read, but not yet part of a chunk.
  std::size_t line_ = 1;
  bool at_end_ = false;
};

/// Reads the cell at `cursor`, and leaves that on the delimiter after it or on `end`. Padding is
/// dropped, and doubled quotes are undone in place.
std::string_view next_cell(char*& cursor, const char* end, char delimiter);

}  // namespace polytome
