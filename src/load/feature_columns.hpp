#pragma once

#include "data/remarks.hpp"
#include "load/columns.hpp"
#include "readers/reader.hpp"

namespace polytome {

/// Selects a reader's feature columns, and checks their missing and out-of-range values.
class FeatureColumns {
 public:
  /// Takes the planned columns of a new model.
  FeatureColumns(const Header& header, std::vector<TableColumn> planned);
  /// Takes the columns of an existing model, with `features` from match_features.
  FeatureColumns(const Header& header, std::span<const std::size_t> features,
                 const ModelParts& model, const ReadOptions& options);

  /// Counts missing and unreadable cells. Throws a DataError if the model cannot accept them.
  void remark_on_gaps(const Chunk& chunk, Remarks& remarks) const;
  /// Counts the rows that have a number far outside a model's training range.
  void remark_on_ranges(const Chunk& chunk, Remarks& remarks) const;

  [[nodiscard]] const std::vector<TableColumn>& columns() const { return columns_; }
  [[nodiscard]] const Selection& selection() const { return selection_; }
  [[nodiscard]] CellSource source(Remarks* remarks = nullptr) const {
    return {header_.source, date_orders_, remarks};
  }

 private:
  const Header& header_;
  const Encoder* encoder_ = nullptr;
  std::vector<TableColumn> columns_;
  Selection selection_;
  std::vector<std::size_t> number_features_;  // It maps each number slot to its feature.
  std::vector<std::optional<DateOrder>> date_orders_;
};

}  // namespace polytome
