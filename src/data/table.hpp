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

/// A matrix that grows by rows. Doubles are kept as float32 differences from an origin, which hold
/// the digits that a timestamp would lose; bytes stay bytes.
class NumberStore {
 public:
  void append(const Matrix& rows);
  /// The first rows are never read again.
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
  std::size_t position = 0;  // in the header
  ColumnHint hint;
  std::optional<ColumnType> type;  // Given by the user, or settled.
  bool in_texts = false;
  std::size_t slot = 0;  // among the numbers or the texts
};

/// All the rows' features before encoding, from a reader or borrowed from arrays.
struct Table {
  /// Takes the chunk's features. Its first text slots are this table's.
  void append(const Chunk& chunk);
  /// Makes `store` the table's numbers.
  void adopt(NumberStore numbers_store);
  /// The views of the texts are kept in `views`.
  Cells cells(std::size_t first, std::size_t count, std::vector<std::string_view>& views) const;
  /// Whether these rows stand for others that a source streams. They may be as many.
  [[nodiscard]] bool is_sample() const { return sample.population > 0; }
  /// Roughly, with what training keeps for each row.
  [[nodiscard]] std::size_t bytes() const;
  /// Per column, for a CellSource.
  [[nodiscard]] std::vector<std::optional<DateOrder>> date_orders() const;
  /// The row's number in its file, from 1.
  [[nodiscard]] std::size_t place_of(std::size_t row) const;
  [[nodiscard]] double number(std::size_t row, std::size_t slot) const {
    return Cells{.numbers = numbers, .origin = store.origin()}.number(row, slot);
  }

  std::string source;
  std::size_t rows = 0;
  SampleFacts sample;
  std::vector<TableColumn> columns;  // Empty for unnamed arrays, images and sparse data.
  Matrix numbers;
  SparseMatrix sparse;
  std::vector<TextColumn> texts;
  // (row, its place in the file), wherever the places skip.
  std::vector<std::pair<std::size_t, std::size_t>> skips;
  std::vector<std::size_t> places;  // Every row's; kept only where there are texts.

  NumberStore store;
  SparseRows entries;
};

}  // namespace polytome
