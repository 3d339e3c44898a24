// What each type of column contributes to a model's inputs. A type has one file that implements
// ColumnKind, and one line in column_kind.cpp.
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

/// One column of the training rows.
struct TrainingColumn {
  const Table& table;
  const TableColumn& column;
  const ColumnMoments& moments;  // They are those of the table's number slots.
  const EncoderPlan& plan;
  ThreadPool& pool;
};

/// One cell that is being encoded.
struct InputCell {
  [[nodiscard]] std::string_view text() const { return cells.text(row, slot); }
  [[nodiscard]] double number() const { return cells.number(row, slot); }
  /// Notes a surprise, of which the user is told once for the column.
  void remark(Remarks::Kind kind) const {
    if (source.remarks != nullptr) source.remarks->add(kind, feature, cells.place(row), text());
  }

  const Cells& cells;
  const CellSource& source;
  std::size_t row, slot, feature;
  std::string_view column;  // It is the column's name.
};

/// One column's inputs in a row of either form. They are 0 until they are put, at most once each.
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

/// Encodes the cells of one column. Calls may overlap.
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
  /// Returns what counts the column's terms in all the rows, or null if it has none.
  [[nodiscard]] virtual std::unique_ptr<Vocabulary> vocabulary(
      const TrainingColumn& /*data*/) const {
    return nullptr;
  }
  /// Learns again what `fit` and the vocabulary learned, from the rows of one fold. The column's
  /// inputs start at `first`.
  virtual void refit(const ColumnEncoding& /*encoding*/, std::size_t /*first*/,
                     FoldFitter& /*fold*/) const {}
  /// Whether an encoding from a file is one that fitting could have given.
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
