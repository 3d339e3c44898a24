#include "console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

namespace polytome::cli {
namespace {

/// Training goes on even if nobody reads standard error.
void print_note(const std::string& text) { static_cast<void>(std::fputs(text.c_str(), stderr)); }

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string flag_of(std::string_view option) {
  std::string flag = "--" + std::string(option);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::string with_flags(std::string message) {
  std::vector<std::string> names{"keep",     "top",      "logits",    "no_header", "costs",
                                 "suspects", "coverage", "per_class", "explain"};
  for (const OptionInfo& option : describe_options()) names.push_back(option.name);
  for (const std::string& name : names) {
    const std::string marked = '`' + name + '`';
    for (std::size_t at = 0; (at = message.find(marked, at)) != std::string::npos;) {
      message.replace(at, marked.size(), flag_of(name));
    }
  }
  return message;
}

Console::Console(bool quiet) : quiet_(quiet), terminal_(isatty(STDERR_FILENO) != 0) {}

void Console::note(std::string_view text) {
  if (quiet_) return;
  clear_bar();
  print_note(with_flags(std::string(text)) + '\n');
}

void Console::show(const Progress& progress) {
  if (quiet_) return;
  const Clock::time_point now = Clock::now();
  // Reading has a bar of its own.
  const bool reading =
      progress.stage == "pictures" || progress.stage == "counting" || progress.stage == "caching";
  if (std::exchange(reading_, reading) != reading || !start_) start_ = last_shown_ = now;
  if (progress.epoch_ended) validation_loss_ = progress.scores.validation_loss;
  const auto interval = std::chrono::milliseconds(terminal_ ? 90 : 10'000);
  if (now - last_shown_ < interval || (progress.scores.loss == 0 && !reading)) return;
  last_shown_ = now;

  Progress shown = progress;
  shown.scores.validation_loss = validation_loss_;
  const double seconds = std::chrono::duration<double>(now - *start_).count();
  if (terminal_) {
    print_note('\r' + shown.to_text(seconds, terminal_width() - 1) + "\033[K");
    bar_shown_ = true;
  } else {
    print_note(shown.to_text(seconds) + '\n');
  }
}

void Console::clear_bar() {
  if (bar_shown_) print_note("\r\033[K");
  bar_shown_ = false;
}

}  // namespace polytome::cli
