// The CSV tokenizer: bytes into records, and a record into cells.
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

/// Where the record that starts at `begin` ends, or null if that is past `end`. A record is a line,
/// except that a quoted cell may hold line breaks; `lines` receives how many it spans.
const char* record_end(const char* begin, const char* end, const Dialect& dialect,
                       std::size_t& lines);

/// Whether a record holds nothing but delimiters and padding.
bool is_blank(std::string_view record, char delimiter);

/// Cuts a file into records. Blank ones are skipped, and so are copies of `header`, which files
/// have where they were joined.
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
  std::string carried_;  // Read, but not yet part of a chunk.
  std::size_t line_;
  std::optional<std::size_t> empty_row_;  // The first since the last row with content.
  bool at_end_ = false;
};

bool is_quoted(const char* cell, const char* end);

/// Reads the cell at `cursor`, and leaves that on the delimiter after it or on `end`. Padding is
/// dropped, and doubled quotes are undone in place.
std::string_view next_cell(char*& cursor, const char* end, char delimiter);

}  // namespace polytome
