// The passes over all the training rows that follow the sample.
#pragma once

#include <unordered_set>

#include "encode/vocabulary.hpp"
#include "polytome/model.hpp"
#include "readers/reader.hpp"
#include "scale/row_cache.hpp"
#include "train/weights.hpp"

namespace polytome {

struct TrainingPass {
  Reader& reader;  // It gives this process's part of the data.
  const ModelParts& model;
  const Options& options;
  const std::unordered_set<std::size_t>& held_out;  // These are the places of rows to leave out.
  std::function<void(std::size_t rows)> on_rows;    // It is called on the calling thread.
  ThreadPool& pool;
};

/// Counts the terms of the labelled rows that have any weight, keeping up to `most_terms` for each
/// column. The model's encoder needs only its columns' types.
void count_terms(const TrainingPass& pass, std::size_t most_terms, Vocabularies& vocabularies);

struct CachedRows {
  Scaling scaling;  // It is what is left to do as they are gathered.
  ClassTotals totals;
  std::size_t read = 0;  // It includes the rows that were left out.
  std::size_t unlabelled = 0;
};

/// Encodes the labelled rows that have any weight, and adds them to the cache.
CachedRows fill_cache(const TrainingPass& pass, RowCache& cache, const Notes& notes);

}  // namespace polytome
