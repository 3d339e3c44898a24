#pragma once

#include <numeric>
#include <optional>

#include "backend/backend.hpp"
#include "backend/cuda/queue.hpp"

namespace polytome::cuda {

/// Accumulates a score on the device until the host asks for it.
class Tally {
 public:
  struct Total {
    Score score;
    std::optional<std::uint32_t> bad_row;  // See TallyView.
  };

  /// Makes room for batches of up to `rows` rows, and for `penalty_parts` sums of the L2 penalty.
  Tally(Queue& queue, std::size_t rows, std::size_t penalty_parts)
      : queue_(queue), rows_(rows), values_(queue, result_count + 2 * rows + penalty_parts) {}

  [[nodiscard]] TallyView view() const {
    return {right() + rows_, right(), reinterpret_cast<std::uint32_t*>(right() - 1)};
  }
  /// The penalties follow the losses, and are added up with them.
  [[nodiscard]] double* penalties() const { return right() + 2 * rows_; }

  /// Waits for the queue, and returns the totals.
  [[nodiscard]] Total read() const {
    constexpr std::size_t parts = SumParts::parts;
    queue_.launch(SumParts{view().losses, values_.size() - result_count - rows_, values_.data()},
                  parts);
    queue_.launch(SumParts{right(), rows_, values_.data() + parts}, parts);
    std::array<double, result_count> sums{};
    values_.read(queue_, sums);
    Total total{{std::accumulate(sums.data(), &sums[parts], 0.0),
                 std::accumulate(&sums[parts], &sums[2 * parts], 0.0)}};
    std::uint32_t mark = 0;
    std::memcpy(&mark, &sums.back(), sizeof mark);
    if (mark != 0) total.bad_row = ~mark;
    return total;
  }

  void clear() const { queue_.clear(values_.data(), values_.size() * sizeof(double)); }

 private:
  /// `values_` starts with the partial sums of loss and accuracy, and then TallyView::bad_row.
  static constexpr std::size_t result_count = 2 * SumParts::parts + 1;

  [[nodiscard]] double* right() const { return values_.data() + result_count; }

  Queue& queue_;
  std::size_t rows_;
  Array<double> values_;
};

}  // namespace polytome::cuda
