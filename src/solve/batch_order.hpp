#pragma once

#include <vector>

#include "polytome/options.hpp"
#include "stream/feed.hpp"

namespace polytome {

/// Returns the most rows that one process takes in a step. A group's processes each take their part
/// of a batch, in proportion to their rows; they must all call this together.
std::size_t most_batch_rows(std::size_t batch_size, Rows rows, const Feed& feed);

/// Decides which rows each step takes. An epoch takes every row once, in an order that follows from
/// the seed and the epoch's number.
///
/// A batch lies within one window, so an epoch's steps are counted window by window before it
/// starts. A group's processes then all take as many steps as the one that needs most.
class BatchOrder {
 public:
  struct Batch {
    const Dataset& data;
    Rows rows;
    Rows upcoming;   // This is the next batch, if it is in the same window.
    float all_rows;  // The whole group takes this many rows in a step, on average.
  };

  BatchOrder(const Dataset& data, Rows rows, const Options& options, std::uint64_t seed,
             std::uint64_t epoch, const Feed& feed);

  /// Returns the next batch, of this epoch or the next. It is valid until the next call.
  Batch next();
  /// Goes to the point at which `steps` steps of that epoch are done.
  void seek(std::uint64_t epoch, std::size_t steps);

  /// Returns the number of finished epochs. An epoch finishes when its last batch is returned.
  [[nodiscard]] std::uint64_t epochs() const { return epochs_; }
  [[nodiscard]] std::size_t steps_done() const { return steps_done_; }
  [[nodiscard]] std::size_t steps_in_epoch() const { return first_steps_.back(); }
  /// These two count the whole group's rows.
  [[nodiscard]] std::size_t rows_in_epoch() const { return feed_.count(held_.rows); }
  [[nodiscard]] std::size_t rows_done() const;

 private:
  void plan_epoch();
  void open_window(std::size_t index);
  [[nodiscard]] std::size_t next_window() const;
  /// Returns the place in a window's order at which the epoch's step `step` starts.
  [[nodiscard]] std::size_t start_of(std::size_t step, std::size_t window) const;

  RowCache::Window held_;
  Feed feed_;
  bool shuffles_;
  std::uint64_t seed_;
  std::size_t most_rows_;
  std::uint64_t epochs_ = 0;
  std::size_t steps_done_ = 0;
  std::vector<std::size_t> first_steps_;  // Each window has one, and the epoch's total follows.
  std::vector<std::size_t> first_rows_;   // These count rows as `first_steps_` counts steps.
  std::optional<std::size_t> window_;     // `data_` and `order_` belong to this open window.
  Dataset data_;
  std::vector<std::uint32_t> order_;
};

}  // namespace polytome
