#include "signals.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <ctime>

namespace polytome::cli {
namespace {

std::array<char, PATH_MAX> path_to_remove{};
std::atomic<bool> deferring = false;
std::atomic<int> deferred_status = 0;
std::atomic<long long> deferred_at_ms = 0;

void on_signal(int number) {
  if (deferring) {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    const long long now_ms = now.tv_sec * 1000LL + now.tv_nsec / 1'000'000;
    if (long long never = 0; deferred_at_ms.compare_exchange_strong(never, now_ms)) {
      deferred_status = 128 + number;
    }
    // Wrappers such as timeout and sudo deliver one interrupt twice.
    if (now_ms - deferred_at_ms < 500) return;
  }
  if (path_to_remove[0] != '\0') unlink(path_to_remove.data());
  _exit(128 + number);
}

}  // namespace

void exit_on_signal(const std::filesystem::path& temporary) {
  path_to_remove.fill('\0');
  temporary.native().copy(path_to_remove.data(), path_to_remove.size() - 1);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // nohup asks for SIGHUP to be ignored.
    if (std::signal(number, on_signal) == SIG_IGN && number == SIGHUP) {
      static_cast<void>(std::signal(number, SIG_IGN));
    }
  }
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // A size limit is then an ordinary error.
}

void defer_first_signal() { deferring = true; }

void stop_deferring() { deferring = false; }

int deferred_exit_status() { return deferred_status; }

}  // namespace polytome::cli
