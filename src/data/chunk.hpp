// Readers deliver a header and then chunks of rows, as defined here.
#pragma once

#include <cstddef>
#include <flat_set>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/sparse.hpp"
#include "polytome/encoder.hpp"

namespace polytome {

/// Holds what the format, or the first rows, say about a column.
struct ColumnHint {
  bool numeric = true;
  bool boolean = false;
  bool whole = false;
  bool quoted = false;             // All the column's text is in quotes, as R writes it.
  std::optional<ColumnType> type;  // This is set if the format states a type.
  std::optional<DecimalMark> decimal;
  std::optional<DateOrder> date_order;
  bool order_is_given = false;
  /// This counts the distinct cells of a text column in all the rows, once they have been read.
  /// With a sample, it is an estimate.
  std::optional<double> distinct;
};

/// Describes all the rows when only a sample of them is in memory.
struct SampleFacts {
  std::size_t population = 0;  // This counts all the rows, and is 0 if there is no sample.
  std::size_t labelled_population = 0;
  /// This is true if rows were left out and the sample has their outliers and distinct counts.
  bool is_surveyed = false;
  std::flat_set<std::size_t> added;  // These are the places of the rows not drawn at random.
};

/// Holds what a reader knows before the first row.
struct Header {
  std::string source;  // Messages call the file by this name.
  /// An empty name marks row names or a blank column, which are never read.
  std::vector<std::string> columns;
  std::vector<ColumnHint> hints;
  bool named = true;  // This is false if the names were generated.
  /// For images, this is the shape of the leading columns.
  std::vector<std::size_t> image_shape;
  bool sparse = false;    // The features come as Chunk::sparse, not as columns.
  bool pictures = false;  // The chunks' numbers are pictures, which no column holds.
  std::optional<std::size_t> picture_column;  // This column holds the pictures' paths.
  bool has_byte_pixels = false;  // The data is an IDX file that can be read as pictures.
  bool has_bytes = false;        // The chunks' numbers are bytes instead of doubles.
  SampleFacts sample;            // A sampling reader sets these at its first fetch.
  std::string why_no_labels;     // This is set if the format's labels could not be found.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;

  /// Names the columns column1, column2 and so on.
  void number_columns(std::size_t count);
};

/// Returns whether a column is named label, target or class, in any letter case.
bool is_usual_target(std::string_view name);

/// Lists the columns that a reader should deliver, as indices into Header::columns.
struct Selection {
  std::vector<std::size_t> numbers;
  std::vector<std::size_t> texts;  // A column may come more than once.
  /// These slots of `texts` hold labels, where R's unquoted NA is delivered as a blank.
  std::size_t first_label = 0;
  std::size_t labels = 0;
  std::int32_t index_base = 0;
};

/// Views consecutive rows of dense or sparse features. Everything is borrowed.
struct Cells {
  std::size_t rows = 0;
  Matrix numbers;                  // [rows][number slots]; a missing value is NaN.
  std::span<const double> origin;  // If not empty, `numbers` hold x − origin.
  SparseMatrix sparse;
  std::span<const std::string_view> texts;  // [rows][text_slots]
  std::size_t text_slots = 0;
  std::span<const std::size_t> places;  // If not empty, these are the file's row numbers, from 1.
  std::size_t first_row = 0;            // The rows start at this index of their array.

  [[nodiscard]] std::size_t place(std::size_t row) const {
    return places.empty() ? first_row + row + 1 : places[row];
  }
  [[nodiscard]] double number(std::size_t row, std::size_t slot) const {
    const auto stored = [&](const auto* values) -> double {
      return values[row * numbers.columns + slot];
    };
    return std::visit(stored, numbers.values) + (origin.empty() ? 0 : origin[slot]);
  }
  /// Returns `count` rows, from `first` on.
  [[nodiscard]] Cells some(std::size_t first, std::size_t count) const;
  [[nodiscard]] std::string_view text(std::size_t row, std::size_t slot) const {
    return texts[row * text_slots + slot];
  }
};

/// A chunk holds cells and their memory, which is reused from chunk to chunk.
struct Chunk : Cells {
  /// A gap is a cell of a number slot that holds no number. A missing one has empty text.
  struct Gap {
    std::size_t row;
    std::size_t slot;
    std::string_view text;
  };

  /// Makes room for `rows` rows of doubles and texts, and points the views at it.
  void prepare(const Selection& selection);
  /// Keeps a copy of the text until the next `prepare`.
  std::string_view hold(std::string_view text);

  std::vector<Gap> gaps;
  /// Each run of skipped, all-blank rows starts at one of these places, unless it ends the data.
  std::vector<std::size_t> empty_rows;

  Buffer<char> bytes;
  std::vector<std::size_t> offsets;
  std::vector<std::size_t> row_places;
  std::shared_ptr<const void> owner;
  std::shared_ptr<const void> shard;  // With several files, this reader fetched the chunk.
  std::size_t shard_number = 0;       // That reader's file has this number, from 1.
  Buffer<double> doubles;
  Buffer<std::string_view> views;
  SparseRows entries;

 private:
  std::vector<std::string> held_;
};

/// Numbers the chunk's rows from `done` + 1, and adds their count to `done`.
inline void number_rows(Chunk& chunk, std::size_t& done) {
  chunk.row_places.resize(chunk.rows);
  for (std::size_t& place : chunk.row_places) place = ++done;
}

/// Returns a place that identifies both one of several files and a row in it.
constexpr std::size_t place_in_shard(std::size_t shard_number, std::size_t place) {
  return shard_number << 40 | place;
}

/// Returns a name such as "7" or "7 of file 2".
std::string place_name(std::size_t place);

/// Returns a name such as "data.csv, row 7, column 'age'". CSV rows are lines; the header is row 1.
std::string cell_name(std::string_view source, std::size_t place, std::string_view column);

inline std::string cell_name(const Header& header, std::size_t place, std::size_t column) {
  return cell_name(header.source, place, header.columns[column]);
}

}  // namespace polytome
