#pragma once

#include "data/clusters.hpp"
#include "fit/problem.hpp"
#include "fit/run.hpp"

namespace polytome {

/// The rows of a run: split, weighed and encoded. Its parts point to each other, so it stays where
/// it was made.
struct Prepared {
  [[nodiscard]] const Examples& examples() const { return source.examples; }
  /// Returns the number of training rows, in memory or not.
  [[nodiscard]] std::size_t rows() const { return totals.feed.count(training.rows); }
  [[nodiscard]] Head head() const { return head_of(examples().task); }
  /// Returns the subset that held-out rows come from.
  [[nodiscard]] const Subset& held() const { return validation.empty() ? training : validation; }

  Run& run;
  RowSource& source;
  Subset training;    // For the automatic model, its weights leave out those of the classes.
  Subset validation;  // It is empty where nothing is held out, or where folds will be.
  Clusters clusters;  // They are those of the training rows, where folds will be made.
  RowSource::Totals totals;
  std::vector<double> mean_squares;  // There is one for each dense input.

  // The subsets point to these.
  Encoded encoded;
  Examples validation_examples;
  Encoded validation_encoded;
};

/// The model has its classes and columns. Unless the run starts from it, it gets its encoder here.
std::unique_ptr<const Prepared> prepare(RowSource& source, Run& run, ModelParts& model);

/// Fits the model's encoder again on some of the training rows.
FoldEncoding refit_encoder(const Prepared& prepared, const Transformer& transformer, Rows rows);

/// Starts the run's checkpoint, if it has one. Throws unless a saved one is from the same run.
void begin_checkpoint(const Prepared& prepared);

}  // namespace polytome
