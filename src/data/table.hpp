#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "polytome/data.hpp"

namespace polytome {

/// What a reader knows before the first row.
struct Header {
  std::string source;  // The file, as messages name it.
  std::vector<std::string> columns;
  /// For images: the dimensions of the leading columns, whose names are only for messages.
  std::vector<std::size_t> image_shape;
  std::string why_no_labels;  // Where the format's labels could not be found.
};

/// The columns that a reader should deliver, as indices into Header::columns.
struct Selection {
  std::vector<std::size_t> numbers;
  std::vector<std::size_t> texts;
};

/// Consecutive rows of a table. Its memory is reused from chunk to chunk.
struct Chunk {
  std::size_t rows = 0;
  Matrix numbers;                       // [rows][Selection::numbers]
  std::vector<std::string_view> texts;  // [rows][Selection::texts]
  std::vector<std::size_t> places;      // Each row's number in the file, from 1.

  // What the views above point into.
  Buffer<char> bytes;
  std::vector<std::size_t> offsets;
  Buffer<double> doubles;
  Buffer<char> spelled;

  [[nodiscard]] std::string_view text(std::size_t row, std::size_t slot) const {
    return texts[row * (texts.size() / rows) + slot];
  }
};

/// "data.csv, row 7, column 'age'". A CSV file's rows are its lines, so the header is row 1.
std::string cell_name(const Header& header, std::size_t place, std::size_t column);

}  // namespace polytome
