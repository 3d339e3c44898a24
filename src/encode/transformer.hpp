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
/// The inputs are the numbers and booleans, and then each column's other inputs.
class Transformer {
 public:
  Transformer(const Schema& schema, const Encoder& encoder);

  [[nodiscard]] std::size_t inputs() const { return inputs_; }
  [[nodiscard]] std::span<const std::size_t> number_features() const { return numbers_; }
  [[nodiscard]] bool is_sparse() const { return encoder_.sparse; }
  /// Returns whether networks can read the cells in place, through `scaling`.
  [[nodiscard]] bool passes(const Cells& cells) const;
  /// Returns the scaling that is left to apply as inputs are gathered, for cells with this origin.
  [[nodiscard]] Scaling scaling(std::span<const double> origin = {}) const;
  /// Returns how many rows to transform at once, so that their inputs stay in cache.
  [[nodiscard]] std::size_t piece_rows() const;

  /// Returns whether dense inputs are better stored as Dataset::packed.
  [[nodiscard]] bool suits_packing() const {
    return !encoder_.sparse && !encoder_.columns.empty() &&
           is_worth_packing(inputs_, count_entries(encoder_));
  }

  /// The result lasts until this thread's next call. If `packs` is set, a table's dense inputs come
  /// as sparse rows.
  [[nodiscard]] Inputs apply(const Cells& cells, const CellSource& source,
                             bool packs = false) const;
  /// Refits the encoder on one fold. Numbers keep their scaling unless `standardizes` is set.
  void refit(bool standardizes, FoldFitter& fold) const;

  /// Returns the source feature and the name of each input of a table's encoder.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::string>> describe_inputs() const;
  /// Returns the nonzero inputs of a row in which every column has its typical value.
  [[nodiscard]] std::vector<std::pair<std::size_t, double>> typical_inputs() const;

 private:
  /// Describes a column that has inputs beyond one number.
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
  std::vector<std::size_t> numbers_;  // This gives the feature of each number slot.
  std::vector<double> centers_;       // These three hold the encoder's values for those features.
  std::vector<double> scales_;
  std::vector<double> fills_;
  std::vector<Extra> extras_;
  KeyIndex kept_;
};

}  // namespace polytome
