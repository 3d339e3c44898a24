#pragma once

#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "data/table.hpp"
#include "polytome/model.hpp"

namespace polytome {

/// The column from which the groups were found. Its numbers, if it has any, had this origin.
struct SubjectSource {
  TableColumn column;
  double origin = 0;
};

/// Holds labelled rows in memory, read from a file or borrowed from arrays.
struct Examples {
  Schema schema;
  Task task = Task::multiclass;
  /// If the rows were matched to a model, its classes come first, and then any that it lacks.
  std::vector<std::string> classes;

  Table table;
  Buffer<std::int32_t> labels;     // Each row has a class or no_label, unless there are `targets`.
  std::span<const float> targets;  // [rows][outputs()]
  std::span<const float> weights;  // This may be empty.

  std::vector<std::uint64_t> groups;     // If not empty, the rows of one group have equal values.
  std::vector<double> times;             // If not empty, each row has a time.
  std::optional<SubjectSource> subject;  // This is set where the groups were found, and not given.
  /// A sample keeps each row's RowKeys, as its table gives its numbers up once they are encoded.
  std::vector<std::uint64_t> keys;
  std::vector<std::size_t> ignored;  // These identifiers stay in a matrix, which goes by position.
  bool has_given_classes = false;    // The user insists that the target holds classes.

  std::optional<ImageEncoding> image;  // For a new model, this encoding made the features.
  std::size_t copies = 1;              // Row r is an augmented copy unless this divides r.
  TextColumn files;                    // Each original has a name if it is a picture file.

  // For a file, the views above point into these buffers.
  Buffer<float> owned_targets;
  Buffer<float> owned_weights;

  [[nodiscard]] std::size_t rows() const { return table.rows; }
  [[nodiscard]] const std::string& source() const { return table.source; }
  [[nodiscard]] std::size_t outputs() const { return task == Task::binary ? 1 : classes.size(); }
  /// Returns the row's likeliest class. The task must not be multi-label.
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
