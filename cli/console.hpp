#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "polytome/train.hpp"

namespace polytome::cli {

/// Turns "batch_size" into "--batch-size".
std::string flag_of(std::string_view option);

/// Turns the library's `option_names` into flags.
std::string with_flags(std::string message);

/// Prints notes and progress on standard error: a bar on a terminal, or else an occasional line.
class Console {
 public:
  explicit Console(bool quiet);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { clear_bar(); }

  void note(std::string_view text);
  void show(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  void clear_bar();

  bool quiet_;
  bool terminal_;
  bool reading_ = false;
  bool bar_shown_ = false;
  std::optional<Clock::time_point> start_;
  Clock::time_point last_shown_;
  std::optional<double> validation_loss_;
};

}  // namespace polytome::cli
