#pragma once

#include "base/notes.hpp"
#include "base/thread_pool.hpp"
#include "data/examples.hpp"
#include "data/first_release.hpp"
#include "readers/reader.hpp"
#include "readers/shards.hpp"

namespace polytome {

/// The table needs more memory than it may have.
class TooLarge : public std::exception {};

/// Limits how much of a table is loaded.
struct Portion {
  std::size_t most_bytes = -1;  // Loading more throws TooLarge. Pictures have no limit.
  /// If set, this opens a reader to use in place of the one for the whole data.
  std::function<std::unique_ptr<Reader>()> open;
  Rules rules = Rules::current;
};

/// Opens one process's shard of a table that is not in arrays.
std::unique_ptr<Reader> open_part(const Data& data, const Options& options, const ModelParts* model,
                                  RankPart part);

/// Brings labelled data into memory. Given a model, it reads that model's columns and classes;
/// otherwise it finds them.
Examples load_examples(const Data& data, const Options& options, const ModelParts* model,
                       ThreadPool& pool, const Notes& notes, const Portion& portion = {});

/// Loads the features of arrays for a model, and ignores their targets.
Examples load_features(const Arrays& arrays, const ModelParts& model, ThreadPool& pool);

/// Loads a new model's data in one pass, rereading no column. `on_rows` runs on this thread.
Examples load_once(std::unique_ptr<Reader> reader, bool has_targets, const Options& options,
                   ThreadPool& pool, const Notes& notes,
                   std::function<void(std::size_t done)> on_rows);

}  // namespace polytome
