#include "solve/batch_order.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/random.hpp"

namespace polytome {
namespace {

std::size_t largest_in_group(Group* group, std::size_t own) {
  return std::ranges::max(of_every_process(group, own));
}

}  // namespace

std::size_t most_batch_rows(std::size_t batch_size, Rows rows, const Feed& feed) {
  if (feed.group == nullptr) return std::min(batch_size, feed.count(rows));
  // The result is the same in every process, as it decides how the gradient is laid out.
  return divide_up(largest_in_group(feed.group, feed.cache->rows()),
                   divide_up(feed.rows, batch_size));
}

BatchOrder::BatchOrder(const Dataset& data, Rows rows, const Options& options, std::uint64_t seed,
                       std::uint64_t epoch, const Feed& feed)
    : held_{data, rows},
      feed_(feed),
      shuffles_(*options.shuffle),
      seed_(seed),
      most_rows_(most_batch_rows(*options.batch_size, rows, feed)) {
  seek(epoch, 0);
}

void BatchOrder::seek(std::uint64_t epoch, std::size_t steps) {
  epochs_ = epoch;
  steps_done_ = steps;
  window_.reset();
  plan_epoch();
}

void BatchOrder::plan_epoch() {
  first_rows_ = first_steps_ = {0};
  for (std::size_t w = 0; w < feed_.windows(); ++w) {
    const std::size_t rows = feed_.rows_in(held_.rows, epochs_, w);
    first_rows_.push_back(first_rows_.back() + rows);
    first_steps_.push_back(first_steps_.back() + divide_up(rows, most_rows_));
  }
  // A process with fewer rows than another spreads them over as many steps.
  const std::size_t spare =
      largest_in_group(feed_.group, first_steps_.back()) - first_steps_.back();
  for (std::size_t w = 1; w < first_steps_.size(); ++w)
    first_steps_[w] += spare * w / feed_.windows();
}

void BatchOrder::open_window(std::size_t index) {
  const auto [data, rows] = feed_.window(held_, epochs_, index);
  window_ = index;
  data_ = data;
  order_.assign_range(rows);
  if (shuffles_)
    Random(seed_, Stream::shuffle, epochs_ * feed_.windows() + index).shuffle(std::span(order_));
}

std::size_t BatchOrder::next_window() const {
  return std::ranges::upper_bound(first_steps_, steps_done_) - first_steps_.begin() - 1;
}

// Rows in memory make full batches and one last short one, as in Keras. A cache's windows would
// each end in a short and noisy batch, so their rows are divided evenly.
std::size_t BatchOrder::start_of(std::size_t step, std::size_t window) const {
  const std::size_t rows = first_rows_[window + 1] - first_rows_[window];
  const std::size_t steps = first_steps_[window + 1] - first_steps_[window];
  const std::size_t done = std::min(step - first_steps_[window], steps);
  return feed_.cache == nullptr ? std::min(done * most_rows_, rows) : done * rows / steps;
}

BatchOrder::Batch BatchOrder::next() {
  const std::size_t window = next_window();
  if (window_ != window) open_window(window);
  const auto rows_of = [&](std::size_t step) {
    const std::size_t start = start_of(step, window);
    return Rows(order_).subspan(start, start_of(step + 1, window) - start);
  };
  const Rows rows = rows_of(steps_done_);
  const double all_rows = feed_.group == nullptr ? static_cast<double>(rows.size())
                                                 : ratio(rows_in_epoch(), steps_in_epoch());
  const Batch batch{data_, rows, rows_of(steps_done_ + 1), static_cast<float>(all_rows)};
  if (++steps_done_ == steps_in_epoch()) seek(epochs_ + 1, 0);
  return batch;
}

std::size_t BatchOrder::rows_done() const {
  if (feed_.group != nullptr) return rows_in_epoch() * steps_done_ / steps_in_epoch();
  return first_rows_[next_window()] + start_of(steps_done_, next_window());
}

}  // namespace polytome
