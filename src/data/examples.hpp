#pragma once

#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "data/table.hpp"
#include "polytome/model.hpp"

namespace polytome {

/// Labelled rows in memory, from a file or borrowed from arrays.
struct Examples {
  Schema schema;
  Task task = Task::multiclass;
  /// Where these rows were matched to a model: its classes, then any that it lacks.
  std::vector<std::string> classes;

  Table table;
  Buffer<std::int32_t> labels;     // A class or no_label per row; empty where there are `targets`.
  std::span<const float> targets;  // [rows][outputs()]
  std::span<const float> weights;  // May be empty.

  std::vector<std::uint64_t> groups;  // Per row, or empty: equal for the rows of one group.
  std::vector<double> times;          // Per row, or empty.

  std::optional<ImageEncoding> image;  // What made the features, for a new model.
  std::size_t copies = 1;              // Row r is an altered copy unless this divides r.
  TextColumn files;                    // Per original; empty unless they are picture files.

  // What the views above point into, for a file.
  Buffer<float> owned_targets;
  Buffer<float> owned_weights;

  [[nodiscard]] std::size_t rows() const { return table.rows; }
  [[nodiscard]] const std::string& source() const { return table.source; }
  [[nodiscard]] std::size_t outputs() const { return task == Task::binary ? 1 : classes.size(); }
  /// The row's likeliest class. Not for multi-label.
  [[nodiscard]] std::int32_t class_of(std::size_t row) const;
  [[nodiscard]] bool is_labelled(std::size_t row) const;
};

/// Borrows the arrays' dense or sparse matrix, and checks it against the model, if there is one.
void take_matrix(const Arrays& arrays, const ModelParts* model, Examples& examples);

/// Throws a DataError unless the model can read a matrix with this many columns.
void require_matrix_fits(const ModelParts& model, std::size_t columns);

/// Makes a row of each of the `copies` sets of features that every row holds.
void unfold_copies(std::size_t copies, Examples& examples);

/// Takes the arrays' targets and weights for the rows that `examples` has.
void take_targets(const Arrays& arrays, const ModelParts* model, Examples& examples);

}  // namespace polytome
