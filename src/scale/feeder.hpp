#pragma once

#include <unordered_set>

#include "base/notes.hpp"
#include "polytome/train.hpp"
#include "readers/shards.hpp"
#include "scale/feed.hpp"
#include "scale/sampler.hpp"

namespace polytome {

/// The bytes that training may take.
std::size_t memory_budget(const Options& options);

/// Makes a Feed in two passes over the data: one draws a sample, and one fills a cache. The sample
/// takes an eighth of the memory, and the cache's two windows a quarter each.
class Feeder {
 public:
  /// Throws a UsageError for what needs every row in memory. It borrows its arguments.
  Feeder(const Data& data, const Options& options, const Context& context, ThreadPool& pool);

  [[nodiscard]] std::unique_ptr<Reader> open_sample(const ModelParts* start) const;

  struct Weights {
    std::vector<float> of_classes;
    double total = 0;  // before they were normalized
  };
  /// Once the model has its encoder. `held_out` are the places of rows to leave out.
  Weights fill(const ModelParts& model, const std::unordered_set<std::size_t>& held_out,
               const Notes& notes, const std::function<void()>& on_chunk);

  /// An estimate for the whole group, while filling.
  [[nodiscard]] std::size_t rows_so_far() const { return cache_.rows() * part_.ranks; }
  [[nodiscard]] Feed feed() { return {&cache_, context_.group, rows_}; }
  /// Of every process's rows.
  [[nodiscard]] std::uint64_t hash() const;

 private:
  const Data& data_;
  const Options& options_;
  const Context& context_;
  ThreadPool& pool_;
  RankPart part_;
  Sampler sampler_;
  RowCache cache_;
  std::size_t rows_ = 0;
};

}  // namespace polytome
