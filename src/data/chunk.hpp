// What readers deliver.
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

/// What the format, or the first rows, say of a column.
struct ColumnHint {
  bool numeric = true;
  bool boolean = false;
  bool whole = false;
  bool quoted = false;             // All its text is in quotes, as R writes it.
  std::optional<ColumnType> type;  // Where the format states one.
  std::optional<DecimalMark> decimal;
  std::optional<DateOrder> date_order;
  bool order_is_given = false;
  /// For text, once it has been read: how many different cells all the rows have. A sample brings
  /// an estimate.
  std::optional<double> distinct;
};

/// What is known of all the rows, where only a sample of them is in memory.
struct SampleFacts {
  std::size_t population = 0;  // It counts all the rows, and is 0 where there is no sample.
  std::size_t labelled_population = 0;
  /// Whether rows were left out, and the sample has their outliers and their ColumnHint::distinct.
  bool is_surveyed = false;
  std::flat_set<std::size_t> outliers;  // These are the places of the rows not drawn at random.
};

/// What a reader knows before the first row.
struct Header {
  std::string source;  // The file, as messages name it.
  /// An empty name marks row names or a blank column, which are never read.
  std::vector<std::string> columns;
  std::vector<ColumnHint> hints;
  bool named = true;  // False where the names are made up.
  /// For images: the dimensions of the leading columns.
  std::vector<std::size_t> image_shape;
  bool sparse = false;    // The features come as Chunk::sparse, not as columns.
  bool pictures = false;  // They are the chunks' numbers, and no column holds them.
  std::optional<std::size_t> picture_column;  // of paths
  bool has_byte_pixels = false;               // An IDX file that can be taken as pictures.
  bool has_bytes = false;                     // The chunks' numbers are bytes instead of doubles.
  SampleFacts sample;                         // A sample has these once it is fetched.
  std::string why_no_labels;                  // Where the format's labels could not be found.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;

  /// Names the columns column1, column2 and so on.
  void number_columns(std::size_t count);
};

/// Returns whether a column is named label, target or class, in any letter case.
bool is_usual_target(std::string_view name);

/// The columns that a reader should deliver, as indices into Header::columns.
struct Selection {
  std::vector<std::size_t> numbers;
  std::vector<std::size_t> texts;  // A column may come more than once.
  /// The slots of `texts` that hold labels, where R's unquoted NA is delivered as a blank.
  std::size_t first_label = 0;
  std::size_t labels = 0;
  std::int32_t index_base = 0;
};

/// Consecutive rows of features, in either form. Everything is borrowed.
struct Cells {
  std::size_t rows = 0;
  Matrix numbers;                  // [rows][number slots]; NaN where one is missing
  std::span<const double> origin;  // If not empty, `numbers` hold x − origin.
  SparseMatrix sparse;
  std::span<const std::string_view> texts;  // [rows][text_slots]
  std::size_t text_slots = 0;
  std::span<const std::size_t> places;  // Each row's number in its file, from 1. May be empty.
  std::size_t first_row = 0;            // Where these rows start in their array.

  [[nodiscard]] std::size_t place(std::size_t row) const {
    return places.empty() ? first_row + row + 1 : places[row];
  }
  [[nodiscard]] double number(std::size_t row, std::size_t slot) const {
    const auto stored = [&](const auto* values) -> double {
      return values[row * numbers.columns + slot];
    };
    return std::visit(stored, numbers.values) + (origin.empty() ? 0 : origin[slot]);
  }
  /// Some consecutive rows.
  [[nodiscard]] Cells some(std::size_t first, std::size_t count) const;
  [[nodiscard]] std::string_view text(std::size_t row, std::size_t slot) const {
    return texts[row * text_slots + slot];
  }
};

/// Cells and their memory, which is reused from chunk to chunk.
struct Chunk : Cells {
  /// A cell of a number slot that holds no number. Its text is empty if it is merely missing.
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
  /// Where each run of skipped rows starts, whose cells are all blank and which more rows follow.
  std::vector<std::size_t> empty_rows;

  Buffer<char> bytes;
  std::vector<std::size_t> offsets;
  std::vector<std::size_t> row_places;
  std::shared_ptr<const void> owner;
  std::shared_ptr<const void> shard;  // The reader that fetched it, where there are several files,
  std::size_t shard_number = 0;       // and which that is, from 1.
  Buffer<double> doubles;
  Buffer<std::string_view> views;
  SparseRows entries;

 private:
  std::vector<std::string> held_;
};

/// Gives the chunk's rows the places after `done`, and counts them into it.
inline void number_rows(Chunk& chunk, std::size_t& done) {
  chunk.row_places.resize(chunk.rows);
  for (std::size_t& place : chunk.row_places) place = ++done;
}

/// Among several files, a place also says which one.
constexpr std::size_t place_in_shard(std::size_t shard_number, std::size_t place) {
  return shard_number << 40 | place;
}

/// "7", or "7 of file 2".
std::string place_name(std::size_t place);

/// "data.csv, row 7, column 'age'". A CSV file's rows are its lines, so the header is row 1.
std::string cell_name(std::string_view source, std::size_t place, std::string_view column);

inline std::string cell_name(const Header& header, std::size_t place, std::size_t column) {
  return cell_name(header.source, place, header.columns[column]);
}

}  // namespace polytome
