#pragma once

#include "base/notes.hpp"
#include "base/thread_pool.hpp"
#include "data/examples.hpp"
#include "readers/reader.hpp"
#include "readers/shards.hpp"

namespace polytome {

/// The table needs more memory than it may have.
class TooLarge : public std::exception {};

/// How much of a table to load.
struct Portion {
  std::size_t most_bytes = -1;  // Past it, loading throws TooLarge. Pictures have no limit.
  /// If given, opens a reader to use in place of the whole data's.
  std::function<std::unique_ptr<Reader>()> open;
};

/// One process's share of a table that is not in arrays.
std::unique_ptr<Reader> open_part(const Data& data, const Options& options, const ModelParts* model,
                                  RankPart share);

/// Brings labelled data into memory. Given a model, it reads that model's columns and classes;
/// otherwise it finds them.
Examples load_examples(const Data& data, const Options& options, const ModelParts* model,
                       ThreadPool& pool, const Notes& notes, const Portion& portion = {});

/// The same for arrays whose targets are not wanted.
Examples load_features(const Arrays& arrays, const ModelParts& model, ThreadPool& pool);

/// For a new model, from a reader whose columns need no second look. `on_rows` runs on this thread.
Examples load_once(std::unique_ptr<Reader> reader, bool has_targets, const Options& options,
                   ThreadPool& pool, const Notes& notes,
                   std::function<void(std::size_t done)> on_rows);

}  // namespace polytome
