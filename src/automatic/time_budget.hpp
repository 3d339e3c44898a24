#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "polytome/train.hpp"

namespace polytome {

/// Tracks an automatic run's time limit, its progress and the user's request to stop. Only the
/// calling thread may report.
class TimeBudget {
 public:
  using Clock = std::chrono::steady_clock;

  TimeBudget(const Context& context, Clock::time_point start, std::optional<double> limit)
      : context_(context), start_(start), limit_(limit.value_or(INFINITY)) {}

  /// Starts a stage that ends at `end`, a fraction of the whole run and of its time limit.
  void begin(std::string_view stage, double end) {
    progress_.stage = stage;
    from_ = std::exchange(to_, end);
  }

  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }
  /// Returns the seconds left in this stage.
  [[nodiscard]] double seconds_left() const { return to_ * limit_ - seconds(); }
  [[nodiscard]] bool interrupted() const { return interrupted_; }
  [[nodiscard]] bool hurried() const { return hurried_; }

  /// Returns whether the stage has this long left. If not, the caller cuts its work short.
  bool affords(double seconds) {
    hurried_ = hurried_ || seconds_left() < seconds;
    return seconds_left() >= seconds;
  }
  bool must_stop() { return interrupted_ || !affords(0); }

  void reach(double loss) {
    if (progress_.scores.loss == 0 || loss < progress_.scores.loss) progress_.scores.loss = loss;
  }

  /// Reports that the fraction `done` of this stage is finished.
  void report(double done) {
    progress_.fraction = std::max(
        {progress_.fraction, std::lerp(from_, to_, done), std::min(seconds() / limit_, 1.0)});
    interrupted_ = interrupted_ || (context_.on_progress && !context_.on_progress(progress_));
  }

 private:
  const Context& context_;
  Clock::time_point start_;
  double limit_;
  double from_ = 0;
  double to_ = 0;
  Progress progress_{.may_stop_early = true};
  bool interrupted_ = false;
  bool hurried_ = false;
};

}  // namespace polytome
