// A RowSource holds all the training rows in memory, or streams them and holds a sample.
#pragma once

#include "data/examples.hpp"
#include "data/first_release.hpp"
#include "encode/vocabulary.hpp"
#include "load/weights.hpp"
#include "polytome/train.hpp"
#include "stream/feed.hpp"

namespace polytome {

class RowSource {
 public:
  /// Lists the rows of `examples` that train, and those that are held out.
  struct Split {
    Rows training;
    Rows held_out;
    bool equal_rows_are_copies = false;  // If so, no row that equals a held-out one may train.
  };

  /// Holds what training needs to know about all the rows.
  struct Totals {
    ClassWeights class_weights;
    double weight = 0;  // This is the sum of the rows' weights before they were normalized.
    Feed feed;
  };

  virtual ~RowSource() = default;

  /// Counts the terms of every training row. The model's encoder needs only its columns' types.
  virtual void count_terms(const ModelParts& model, Split split, Vocabularies& vocabularies) = 0;
  /// Prepares every training row for the model, which now has its encoder. On entry `totals`
  /// describes `examples`, and on return it describes all the rows.
  virtual void finish(const ModelParts& model, Split split, Totals& totals) = 0;
  /// Returns a hash of the training rows that are not among `examples`, after `finish`.
  [[nodiscard]] virtual std::uint64_t hash() const = 0;

  /// These are all the rows or, if Table::is_sample, the same sample in every process.
  Examples examples;

 protected:
  void count_terms_of_examples(Rows rows, Vocabularies& vocabularies, ThreadPool& pool) const;
};

/// Holds what a source borrows from the call to train().
struct Reading {
  const Options& options;  // The options are resolved.
  const Context& context;
  const Notes& notes;
  ThreadPool& pool;
  Rules rules = Rules::current;

  [[nodiscard]] const ModelParts* start() const {
    return context.start ? &context.start->parts() : nullptr;
  }
};

/// Holds the rows in memory if they fit and there is one process, and streams them otherwise.
std::unique_ptr<RowSource> open_rows(const Data& data, const Reading& reading);

/// Throws a UsageError for options that need every row in memory.
std::unique_ptr<RowSource> stream_rows(const Data& data, const Reading& reading);

/// Returns the validation rows or, past a quarter of the memory, a sample of them.
Examples load_validation_rows(const Data& data, const ModelParts& model, const Reading& reading);

/// Returns the bytes that training may take.
std::size_t memory_budget(const Options& options);
/// Returns the smallest of the budgets of a group, which may be null.
std::size_t agreed_memory_budget(const Options& options, Group* group);

/// Tells the user how far a stage of reading has come. Throws Interrupted if they ask to stop.
void report_reading(const Context& context, std::string_view stage, double fraction);

}  // namespace polytome
