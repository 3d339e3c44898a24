#pragma once

#include <functional>

#include "model/state.hpp"
#include "polytome/explain.hpp"
#include "polytome/predict.hpp"

namespace polytome {

/// Owns a copy of some rows, encoded as the model's predictor reads them.
class InputRows {
 public:
  explicit InputRows(const Model& model) : state_(model.state()) {}

  void append(const Cells& cells, const CellSource& source);
  void append(const InputRows& rows, std::size_t row);
  void clear();
  [[nodiscard]] Inputs view() const;

 private:
  friend class ColumnSwap;

  const Model::State& state_;
  std::vector<double> dense_;
  SparseRows sparse_;
};

/// Throws a UsageError for a model of pictures.
void require_columns(const Model& model);

/// Predicts for rows with one column at a time taken from another row. It is not thread-safe.
class ColumnSwap {
 public:
  /// The results for (row, feature) are at `index` in the predictions.
  using Visitor = std::function<void(std::size_t row, std::size_t feature,
                                     const Predictions& predictions, std::size_t index)>;

  ColumnSwap(const Model& model, Wanted wanted);

  /// Returns a row of typical values: a number's fill, a blend of the categories, and no text.
  [[nodiscard]] const InputRows& typical() const { return typical_; }

  /// Visits, now or at `flush`, each feature in which the two rows differ.
  void swap(const InputRows& rows, std::size_t row, const InputRows& donors, std::size_t donor,
            const Visitor& visit);
  void flush(const Visitor& visit);

 private:
  [[nodiscard]] std::size_t feature_of(std::size_t input) const {
    return features_.empty() ? input : features_[input];
  }
  void add_variant(const InputRows& rows, std::size_t row, const InputRows& donors,
                   std::size_t donor, std::size_t feature);

  const Model& model_;
  Wanted wanted_;
  std::vector<std::uint32_t> features_;  // It maps inputs to features; empty means one to one.
  InputRows typical_;
  InputRows variants_;
  std::vector<std::pair<std::size_t, std::size_t>> pending_;  // [variant] of (row, feature)
  Predictions predictions_;
};

/// Finds each row's `count` columns of largest effect. `swap` must request only logits.
void explain_cells(const Model& model, ColumnSwap& swap, const Cells& cells, CellSource source,
                   std::size_t count, Reasons& reasons);

/// Returns the feature's column name or else "x" and its index, as LIBSVM or an array counts it.
std::string feature_name(const Schema& schema, std::size_t feature);

}  // namespace polytome
