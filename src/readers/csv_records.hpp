// The CSV tokenizer splits bytes into records, and a record into cells.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/input_file.hpp"
#include "data/chunk.hpp"

namespace polytome {

struct Dialect {
  char delimiter = ',';
  char line_end = '\n';
  bool quotes = true;
  bool from_sheet = false;  // Rows may stop short, and a line break in a cell starts no new row.
};

/// Returns the end of the record at `begin`, or null if it is past `end`. A record is one line,
/// unless a quoted cell holds line breaks; `lines` receives the number of lines that it spans.
const char* record_end(const char* begin, const char* end, const Dialect& dialect,
                       std::size_t& lines);

/// Returns whether a record holds nothing but delimiters and padding.
bool is_blank(std::string_view record, char delimiter);

/// Splits a file into records. It skips blank records and copies of `header`, which appear where
/// files were concatenated.
class RecordSplitter {
 public:
  RecordSplitter(InputFile file, const Dialect& dialect, std::size_t first_line = 1,
                 std::string header = "")
      : file_(std::move(file)), dialect_(dialect), header_(std::move(header)), line_(first_line) {}

  /// Takes whole records until there are at least `least_rows` and about `least_bytes`. Record r
  /// runs from offsets[2r] to offsets[2r + 1] of `bytes`, and a line end follows it.
  bool next(Chunk& chunk, std::size_t least_rows, std::size_t least_bytes);

 private:
  void read_more(Buffer<char>& bytes, std::size_t record_start);

  InputFile file_;
  Dialect dialect_;
  std::string header_;
  std::string leftover_;  // These bytes have been read, but are not yet part of a chunk.
  std::size_t line_;
  std::optional<std::size_t> empty_row_;  // A pending run of blank rows starts on this line.
  bool at_end_ = false;
};

bool is_quoted(const char* cell, const char* end);

/// Reads the cell at `cursor`, and leaves the cursor on the next delimiter or on `end`. Padding is
/// dropped, and doubled quotes are unescaped in place.
std::string_view next_cell(char*& cursor, const char* end, char delimiter);

}  // namespace polytome
