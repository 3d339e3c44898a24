#pragma once

#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "stream/feed.hpp"

namespace polytome {

/// The objective is a linear model's mean weighted loss plus l2 / 2 · ‖W‖². Its parameters are W as
/// [features][outputs], then the biases. The row weights average 1.
class Objective {
 public:
  Objective(Backend& backend, const Dataset& data, Rows rows, const Layer& layer, ThreadPool& pool,
            const Feed& feed = {})
      : backend_(backend), data_(data), rows_(rows), layer_(layer), pool_(pool), feed_(feed) {}

  /// Returns the objective and writes its gradient. The parameters stay in the back end.
  double evaluate(std::span<const float> parameters, std::span<double> gradient);

  /// Returns Derivative::curvature's mean over the rows, at the back end's parameters.
  [[nodiscard]] std::vector<double> mean_curvatures() const;

  /// Sets whether later evaluations use Derivative::rough_gradient.
  void set_rough(bool is_rough) { is_rough_ = is_rough; }
  [[nodiscard]] bool is_rough() const { return is_rough_; }

  /// Returns the accuracy at the last evaluation.
  [[nodiscard]] double accuracy() const { return accuracy_; }

  [[nodiscard]] Backend& backend() const { return backend_; }
  [[nodiscard]] ThreadPool& pool() const { return pool_; }
  /// Returns the number of rows in all. With a feed, `data` and `rows` are only a sample of them.
  [[nodiscard]] std::size_t row_count() const { return feed_.count(rows_); }
  [[nodiscard]] const Dataset& data() const { return data_; }
  [[nodiscard]] Rows rows() const { return rows_; }
  [[nodiscard]] const Layer& layer() const { return layer_; }

 private:
  /// Sums over every window of the feed, and every process.
  [[nodiscard]] Score sum(Derivative derivative, std::span<double> out) const;

  Backend& backend_;
  const Dataset& data_;
  Rows rows_;
  Layer layer_;
  ThreadPool& pool_;
  Feed feed_;
  bool is_rough_ = false;
  double accuracy_ = 0;
};

}  // namespace polytome
