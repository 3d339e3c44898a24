#pragma once

#include <unordered_set>

#include "base/notes.hpp"
#include "polytome/train.hpp"
#include "readers/shards.hpp"
#include "scale/feed.hpp"
#include "scale/sampler.hpp"
#include "scale/training_pass.hpp"

namespace polytome {

/// The bytes that training may take.
std::size_t memory_budget(const Options& options);

/// Makes a Feed in passes over the data: one draws a sample, one counts the terms of any categories
/// and text, and one fills a cache. The sample takes an eighth of the memory, and the cache's two
/// windows a quarter each.
class Feeder {
 public:
  /// Throws a UsageError for what needs every row in memory. It borrows its arguments.
  Feeder(const Data& data, const Options& options, const Context& context, ThreadPool& pool);

  [[nodiscard]] std::unique_ptr<Reader> open_sample(const ModelParts* start) const;

  /// What the later passes need to know of the sample.
  struct Sample {
    std::size_t population = 0;
    std::unordered_set<std::size_t> held_out;  // These are the places of rows to leave out.
    std::function<void(std::string_view stage, double share)> report;
  };

  /// The model's encoder needs only its columns' types.
  void count_terms(const ModelParts& model, const Sample& sample, Vocabularies& vocabularies);

  struct Weights {
    std::vector<float> of_classes;
    double total = 0;  // before they were normalized
  };
  /// The model must have its whole encoder. Throws a DataError if the data has changed.
  Weights fill(const ModelParts& model, const Sample& sample, const Notes& notes);

  [[nodiscard]] Feed feed() { return {&cache_, context_.group, rows_}; }
  /// Of every process's rows.
  [[nodiscard]] std::uint64_t hash() const;

 private:
  [[nodiscard]] TrainingPass pass(Reader& reader, const ModelParts& model, const Sample& sample,
                                  std::string_view stage) const;

  const Data& data_;
  std::vector<std::filesystem::file_time_type> write_times_;  // They are from before the sample.
  const Options& options_;
  const Context& context_;
  ThreadPool& pool_;
  RankPart part_;
  Sampler sampler_;
  RowCache cache_;
  std::size_t rows_ = 0;
};

}  // namespace polytome
