#pragma once

#include <unordered_set>

#include "base/notes.hpp"
#include "polytome/model.hpp"
#include "readers/reader.hpp"
#include "scale/row_cache.hpp"
#include "train/weights.hpp"

namespace polytome {

/// What the second pass over the data needs.
struct CacheSource {
  Reader& reader;  // This process's share.
  const ModelParts& model;
  const Options& options;
  const std::unordered_set<std::size_t>& held_out;  // Places of rows to leave out.
  std::function<void()> on_chunk;                   // Called on the calling thread.
};

struct CachedRows {
  Scaling scaling;  // What is left to do as they are gathered.
  ClassTotals totals;
  std::size_t unlabelled = 0;
};

/// Encodes the labelled rows that have any weight, and adds them to the cache.
CachedRows fill_cache(const CacheSource& source, RowCache& cache, ThreadPool& pool,
                      const Notes& notes);

}  // namespace polytome
