// These passes read all the training rows, after the sample has been drawn.
#pragma once

#include "encode/vocabulary.hpp"
#include "load/weights.hpp"
#include "polytome/model.hpp"
#include "readers/reader.hpp"
#include "stream/held_out_filter.hpp"
#include "stream/row_cache.hpp"

namespace polytome {

struct TrainingPass {
  std::unique_ptr<Reader> reader;  // The reader gives this process's part of the data.
  const ModelParts& model;
  const Options& options;
  ThreadPool& pool;
  std::optional<HeldOutFilter> held_out;
  bool keeps_weightless = false;
  bool packs = false;                // If set, dense inputs may be cached as Dataset::packed.
  std::vector<float> class_weights;  // These may be empty, and only their zeros matter here.
  std::function<void(std::size_t rows)> on_rows;  // Only the calling thread calls this.
};

/// Counts the terms of the labelled rows that have any weight, keeping up to `most_terms` for each
/// column. The model's encoder needs only its columns' types.
void count_terms(const TrainingPass& pass, std::size_t most_terms, Vocabularies& vocabularies);

struct CachedRows {
  /// Replaces the totals and the counts by their sums over the processes.
  void sum_over(Group& group);

  Scaling scaling;  // This scaling is still to be applied as the rows are gathered.
  ClassTotals totals;
  std::size_t read = 0;
  std::size_t kept = 0;
  std::size_t unlabelled = 0;
};

/// Encodes the labelled rows that have any weight, and adds them to the cache.
CachedRows fill_cache(const TrainingPass& pass, RowCache& cache, const Notes& notes);

}  // namespace polytome
