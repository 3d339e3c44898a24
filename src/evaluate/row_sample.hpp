#pragma once

#include <memory>
#include <vector>

#include "evaluate/column_swap.hpp"
#include "evaluate/scored_rows.hpp"
#include "store/json.hpp"

namespace polytome {

/// Samples uniformly from the rows that have one of the model's classes. Each row draws a random
/// number that is seeded by its position in the stream, and the rows with the lowest draws stay.
class RowSample {
 public:
  explicit RowSample(const Model& model);

  void add(const ScoredRows& rows);
  /// Leaves at most 10,000 rows, in random order. Call it after the last `add`.
  void settle();

  [[nodiscard]] std::size_t size() const { return draws_.size(); }
  [[nodiscard]] const InputRows& inputs() const { return *inputs_; }
  [[nodiscard]] Truth truth() const { return {labels_, indicators_}; }

 private:
  const Model& model_;
  std::size_t most_;
  std::size_t indicators_per_row_;
  std::uint64_t highest_draw_ = -1;
  std::vector<std::uint64_t> draws_;
  std::unique_ptr<InputRows> inputs_;
  std::vector<std::int32_t> labels_;
  std::vector<float> indicators_;
};

Json json_of(const Importance& column);

/// Computes permutation importance from about `most_predictions` altered rows. The sample must be
/// settled and have at least two rows.
std::vector<Importance> importance_in(const Model& model, const RowSample& sample,
                                      std::size_t most_predictions, std::size_t threads);

}  // namespace polytome
