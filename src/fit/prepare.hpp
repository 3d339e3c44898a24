#pragma once

#include "data/clusters.hpp"
#include "fit/problem.hpp"
#include "fit/run.hpp"

namespace polytome {

/// Holds a run's rows after they are split, weighted and encoded. Its parts point to each other, so
/// it must not be moved.
struct Prepared {
  Prepared(Run& run, RowSource& source) : run(run), source(source) {}

  [[nodiscard]] const Examples& examples() const { return source.examples; }
  /// Returns the number of training rows, in memory or not.
  [[nodiscard]] std::size_t rows() const { return totals.feed.count(training.rows); }
  [[nodiscard]] Head head() const { return head_of(examples().task); }
  /// Returns the subset that held-out rows come from.
  [[nodiscard]] const Subset& held() const { return validation.empty() ? training : validation; }

  Run& run;
  RowSource& source;
  Subset training;    // For the automatic model, its weights leave out the class weights.
  Subset validation;  // This is empty if nothing is held out, or if folds will be.
  Clusters clusters;  // These are set where the run holds out rows of its own.
  RowSource::Totals totals;
  std::vector<double> mean_squares;  // There is one for each dense input.

  // The subsets point to these.
  Encoded encoded;
  Examples validation_examples;
  Encoded validation_encoded;
};

/// The model must have its classes and columns. Unless the run starts from it, it gets an encoder.
std::unique_ptr<const Prepared> prepare(RowSource& source, Run& run, ModelParts& model);

/// Fits the model's encoder again on some of the training rows.
FoldEncoding refit_encoder(const Prepared& prepared, const Transformer& transformer, Rows rows);

/// Returns the training rows of classes that have only one cluster, which no split can hold out.
std::vector<std::uint32_t> lone_rows(const Prepared& prepared, Rows held_out);
/// Returns a caveat if there are such rows.
std::optional<Caveat> never_held_out(const Prepared& prepared, Rows held_out);

/// Starts the run's checkpoint, if it has one. Throws unless a saved one is from the same run.
void begin_checkpoint(const Prepared& prepared);

}  // namespace polytome
