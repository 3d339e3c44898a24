#pragma once

#include <cstdint>
#include <vector>

#include "base/thread_pool.hpp"
#include "data/examples.hpp"

namespace polytome {

/// Hashes a table's rows so that two get one key where they differ only in what an encoder
/// discards, such as letter case and punctuation. It borrows the table.
class RowKeys {
 public:
  /// If any columns are `ignored`, there is a flag for each.
  explicit RowKeys(const Table& table, std::vector<bool> ignored = {})
      : table_(table), ignored_(std::move(ignored)) {}

  [[nodiscard]] const Table& table() const { return table_; }

  [[nodiscard]] std::uint64_t of_row(std::size_t row) const;
  [[nodiscard]] std::vector<std::uint64_t> of_rows(Rows rows, ThreadPool& pool) const;
  /// Takes a row of the data of which the table is a sample. Its first slots are the table's.
  [[nodiscard]] std::uint64_t of_row(const Cells& cells, std::size_t row) const;

  /// The columns are the number slots and then the text slots, or those of a sparse matrix.
  [[nodiscard]] std::size_t columns() const;
  [[nodiscard]] std::uint64_t of_cell(std::size_t row, std::size_t column) const;

 private:
  const Table& table_;
  std::vector<bool> ignored_;
};

/// Returns a column's number among those of RowKeys.
inline std::size_t key_column(const Table& table, const TableColumn& column) {
  return column.slot + (column.in_texts ? table.numbers.columns : 0);
}

/// Returns a random subset of the rows, in order. It has about 20 · √n of n rows, among which some
/// 200 pairs of twins meet if every row has one. A table that is a sample is taken whole.
std::vector<std::uint32_t> rows_to_find_twins(const Table& table);

/// Returns each row's class or, for multi-label, a number for its set of labels. They count from 0,
/// and a row that is not labelled has no_label.
std::vector<std::int32_t> outcomes_of(const Examples& examples);

}  // namespace polytome
