// A ColumnKind says what one type of column contributes to a model's inputs. Each type has one file
// that implements it, and one line in column_kind.cpp.
#pragma once

#include "data/remarks.hpp"
#include "data/table.hpp"
#include "encode/encoder_plan.hpp"
#include "encode/fold_fitter.hpp"
#include "encode/statistics.hpp"

namespace polytome {

/// A number becomes (x − center) · scale, and a missing one is taken to be `fill`.
struct NumberScaling {
  double center = 0;
  float scale = 1;
  double fill = 0;
};

/// Refers to one column of the training rows.
struct TrainingColumn {
  const Table& table;
  const TableColumn& column;
  const ColumnMoments& moments;  // These are the moments of the table's number slots.
  const EncoderPlan& plan;
  ThreadPool& pool;
};

/// Refers to one cell that is being encoded.
struct InputCell {
  [[nodiscard]] std::string_view text() const { return cells.text(row, slot); }
  [[nodiscard]] double number() const { return cells.number(row, slot); }
  /// Records an unexpected cell. The user is warned once for the column.
  void remark(Remarks::Kind kind) const {
    if (source.remarks != nullptr) source.remarks->add(kind, feature, cells.place(row), text());
  }

  const Cells& cells;
  const CellSource& source;
  std::size_t row, slot, feature;
  std::string_view column;  // This is the column's name.
};

/// Writes one column's inputs into a dense or sparse row. Each starts at 0 and is put at most once.
struct InputRow {
  void put(std::size_t input, double value) const {
    if (sparse == nullptr) {
      dense[first + input] = static_cast<float>(value);
    } else if (value != 0) {
      sparse->add(first + input, static_cast<float>(value));
    }
  }

  float* dense;
  SparseRows* sparse;
  std::size_t first;
};

/// Encodes the cells of one column. Calls may be concurrent.
class ColumnEncoder {
 public:
  virtual ~ColumnEncoder() = default;
  virtual void apply(const InputCell& cell, InputRow inputs) const = 0;
};

/// The inputs here are a column's own. A number's value is not among them, since the Transformer
/// scales all of a row's numbers together.
class ColumnKind {
 public:
  virtual ~ColumnKind() = default;

  /// Learns from the rows in memory.
  virtual NumberScaling fit(const TrainingColumn& /*data*/, ColumnEncoding& /*encoding*/) const {
    return {};
  }
  /// Returns a counter for the column's terms in all the rows, or null if the column has no terms.
  [[nodiscard]] virtual std::unique_ptr<Vocabulary> vocabulary(
      const TrainingColumn& /*data*/) const {
    return nullptr;
  }
  /// Learns again what `fit` and the vocabulary learned, from the rows of one fold. The column's
  /// inputs start at `first`.
  virtual void refit(const ColumnEncoding& /*encoding*/, std::size_t /*first*/,
                     FoldFitter& /*fold*/) const {}
  /// Returns whether an encoding from a file is one that fitting could have given.
  [[nodiscard]] virtual bool is_valid(const ColumnEncoding& encoding) const = 0;

  [[nodiscard]] virtual std::size_t input_count(const ColumnEncoding& encoding) const = 0;
  /// Returns how many of the inputs a usual cell makes other than 0.
  [[nodiscard]] virtual std::size_t entry_count(const ColumnEncoding& encoding) const {
    return input_count(encoding);
  }
  /// Returns what follows the column's name in each input's name.
  [[nodiscard]] virtual std::vector<std::string> input_names(
      const ColumnEncoding& encoding) const = 0;
  /// Returns the first inputs of a typical cell. The rest are 0.
  [[nodiscard]] virtual std::span<const float> typical_inputs(
      const ColumnEncoding& /*encoding*/) const {
    return {};
  }
  /// The encoder borrows the encoding.
  [[nodiscard]] virtual std::unique_ptr<ColumnEncoder> encoder(const ColumnEncoding& encoding,
                                                               NumberScaling scaling) const = 0;
};

/// An identifier is left out of a model, and so has no kind.
const ColumnKind& kind_of(ColumnType type);

}  // namespace polytome
