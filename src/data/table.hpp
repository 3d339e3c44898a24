#pragma once

#include <string>
#include <vector>

#include "data/chunk.hpp"

namespace polytome {

class TextColumn {
 public:
  void add(std::string_view cell) {
    bytes_.append(cell);
    starts_.push_back(bytes_.size());
  }
  [[nodiscard]] std::size_t bytes() const {
    return bytes_.size() + 2 * starts_.size() * sizeof(std::size_t);
  }
  [[nodiscard]] bool empty() const { return starts_.size() == 1; }
  std::string_view operator[](std::size_t row) const {
    return {bytes_.data() + starts_[row], starts_[row + 1] - starts_[row]};
  }

 private:
  Buffer<char> bytes_;
  std::vector<std::size_t> starts_{0};
};

/// Writes values − origin as float32, for rows that have one column for each entry of `origin`.
void narrow(const double* values, std::size_t rows, std::span<const double> origin, float* out);

/// Stores a matrix that grows by rows. Doubles are kept as float32 differences from an origin,
/// which hold the digits that a timestamp would lose; bytes stay bytes.
class NumberStore {
 public:
  void append(const Matrix& rows);
  /// Frees the memory of the first `rows` rows, which must never be read again.
  void forget(std::size_t rows) { floats_.forget(rows * all_.columns); }

  [[nodiscard]] const Matrix& matrix() const { return all_; }
  [[nodiscard]] std::span<const double> origin() const { return origin_; }

 private:
  Matrix all_;
  std::vector<double> origin_;
  Buffer<float> floats_;
  Buffer<std::uint8_t> bytes_;
};

constexpr bool is_textual(ColumnType type) {
  return type != ColumnType::number && type != ColumnType::boolean;
}

struct TableColumn {
  std::string name;
  std::size_t position = 0;  // This is the column's index in the header.
  ColumnHint hint;
  std::optional<ColumnType> type;  // The user gives the type, or it is inferred.
  bool in_texts = false;
  std::size_t slot = 0;  // This is the column's index among the numbers or the texts.
  bool has_given_type = false;
};

/// Holds all the rows' features before encoding, from a reader or borrowed from arrays.
struct Table {
  /// Takes the chunk's features. Its first text slots are this table's.
  void append(const Chunk& chunk);
  /// Makes `numbers_store` the table's numbers.
  void adopt(NumberStore numbers_store);
  /// The views of the texts are kept in `views`.
  Cells cells(std::size_t first, std::size_t count, std::vector<std::string_view>& views) const;
  /// Returns whether these rows are a sample of streamed ones. A sample may include every row.
  [[nodiscard]] bool is_sample() const { return sample.population > 0; }
  /// Returns roughly the table's size, including what training keeps for each row.
  [[nodiscard]] std::size_t bytes() const;
  /// Returns each column's date order, for a CellSource.
  [[nodiscard]] std::vector<std::optional<DateOrder>> date_orders() const;
  /// Returns the row's number in its file, from 1.
  [[nodiscard]] std::size_t place_of(std::size_t row) const;
  [[nodiscard]] double number(std::size_t row, std::size_t slot) const {
    return Cells{.numbers = numbers, .origin = store.origin()}.number(row, slot);
  }

  std::string source;
  std::size_t rows = 0;
  SampleFacts sample;
  std::vector<TableColumn> columns;  // Unnamed arrays, images and sparse data have none.
  Matrix numbers;
  SparseMatrix sparse;
  std::vector<TextColumn> texts;
  // This has a pair (row, its place in the file) wherever the places skip.
  std::vector<std::pair<std::size_t, std::size_t>> skips;
  std::vector<std::size_t> places;  // Every row's place is kept, but only if there are texts.

  NumberStore store;
  SparseRows entries;
};

}  // namespace polytome
