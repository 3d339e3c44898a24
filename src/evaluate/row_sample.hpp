#pragma once

#include <memory>
#include <vector>

#include "evaluate/column_swap.hpp"
#include "evaluate/scored_rows.hpp"
#include "store/json.hpp"

namespace polytome {

/// An even sample of a stream's labelled rows of the model's classes. Each row draws a number from
/// its place in the stream, and the lowest draws stay.
class RowSample {
 public:
  explicit RowSample(const Model& model);

  void add(const ScoredRows& rows);
  /// After the last rows: leaves at most 10,000 of them, in random order.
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

/// Permutation importance on a settled sample of two rows or more, from about `most_predictions`
/// altered rows.
std::vector<Importance> importance_in(const Model& model, const RowSample& sample,
                                      std::size_t most_predictions, std::size_t threads);

}  // namespace polytome
