#pragma once

#include <string>
#include <vector>

#include "base/key_index.hpp"
#include "data/chunk.hpp"
#include "data/dataset.hpp"
#include "data/remarks.hpp"
#include "encode/column_kind.hpp"

namespace polytome {

std::size_t count_inputs(const Schema& schema, const Encoder& encoder);
/// Returns how many of a table's inputs are other than 0 in a usual row.
std::size_t count_entries(const Encoder& encoder);

/// A packed entry takes twice the memory of a dense one, and is gathered without SIMD.
constexpr bool is_worth_packing(std::size_t inputs, std::size_t entries) {
  return inputs >= 8 * entries;
}

/// Applies an encoder to cells whose number and text slots are its columns', in order. It borrows
/// the schema and the encoder.
///
/// The inputs are the numbers and booleans, and then each column's further ones.
class Transformer {
 public:
  Transformer(const Schema& schema, const Encoder& encoder);

  [[nodiscard]] std::size_t inputs() const { return inputs_; }
  [[nodiscard]] std::span<const std::size_t> number_features() const { return numbers_; }
  [[nodiscard]] bool is_sparse() const { return encoder_.sparse; }
  /// Whether networks can read the cells where they are, through `scaling`.
  [[nodiscard]] bool passes(const Cells& cells) const;
  /// What is left to do on the inputs as they are gathered, for cells with this origin.
  [[nodiscard]] Scaling scaling(std::span<const double> origin = {}) const;
  /// How many rows to transform at once, so that their inputs stay in cache.
  [[nodiscard]] std::size_t piece_rows() const;

  /// Whether dense inputs are better stored as Dataset::packed.
  [[nodiscard]] bool suits_packing() const {
    return !encoder_.sparse && !encoder_.columns.empty() &&
           is_worth_packing(inputs_, count_entries(encoder_));
  }

  /// The result lasts until this thread's next call. If it `packs` a table's dense inputs, they
  /// come as sparse rows.
  [[nodiscard]] Inputs apply(const Cells& cells, const CellSource& source,
                             bool packs = false) const;
  /// Fits the encoder again on one fold. Numbers keep their scaling unless it `standardizes` them.
  void refit(bool standardizes, FoldFitter& fold) const;

  /// For each input of a table's encoder: the feature that it comes from, and its name.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::string>> describe_inputs() const;
  /// The inputs, other than zeros, of a row whose every column has its typical value.
  [[nodiscard]] std::vector<std::pair<std::size_t, double>> typical_inputs() const;

 private:
  /// A column that has inputs beyond one number.
  struct Extra {
    std::size_t feature = 0;
    std::size_t slot = 0;
    std::size_t first_input = 0;
    std::string name;
    std::unique_ptr<ColumnEncoder> encoder;
  };

  [[nodiscard]] bool takes_sparse_matrix() const {
    return encoder_.sparse && encoder_.columns.empty();
  }
  [[nodiscard]] std::string name_of(std::size_t feature) const;
  void map_sparse(const Cells& cells, const CellSource& source, SparseRows& out) const;
  [[nodiscard]] Matrix densify(const Cells& cells, const CellSource& source) const;
  void put_numbers(const Cells& cells, std::size_t r, float* out) const;

  const Schema& schema_;
  const Encoder& encoder_;
  std::size_t inputs_ = 0;
  std::vector<std::size_t> numbers_;  // The feature of each number slot,
  std::vector<double> centers_;       // and its part of the encoder.
  std::vector<double> scales_;
  std::vector<double> fills_;
  std::vector<Extra> extras_;
  KeyIndex kept_;
};

}  // namespace polytome
