#include "base/thread_pool.hpp"

#include <hwy/cache_control.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/buffer.hpp"
#include "polytome/system.hpp"

namespace polytome {
namespace {

/// Busy-waits for up to `limit`. Yielding lets another thread on this core make progress.
template <class Condition>
bool spin_until(const Condition& condition, std::chrono::microseconds limit) {
  const auto spin_briefly = [&] {
    for (int spins = 0; spins < 128; ++spins) {
      if (condition()) return true;
      hwy::Pause();
    }
    return false;
  };
  if (spin_briefly()) return true;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();
    if (spin_briefly()) return true;
  }
  return false;
}

}  // namespace

/// Helper threads live as long as the process. A job never waits for a helper to arrive: the caller
/// takes over the tasks of any helper that is asleep or has been preempted.
class Helpers {
 public:
  explicit Helpers(std::size_t size) : ranges_(size) {}

  [[nodiscard]] std::size_t size() const { return ranges_.size(); }

  void run(std::size_t tasks, const void* body, ThreadPool::Call call) {
    for (; started_ < size(); ++started_) std::thread(&Helpers::serve, this, started_).detach();
    body_ = body;
    call_ = call;
    // A worker starts on the same tasks each time, and so finds their data in its own cache.
    for (std::size_t worker = 0; worker < size(); ++worker) {
      ranges_[worker].next.store(tasks * worker / size(), std::memory_order_relaxed);
      ranges_[worker].end = tasks * (worker + 1) / size();
    }
    gate_.store(open, std::memory_order_release);
    ++jobs_;
    jobs_.notify_all();
    work(0);
    gate_ &= ~open;
    while (!spin_until([&] { return gate_ == 0; }, patience)) {
      std::this_thread::sleep_for(patience);
    }
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  static constexpr std::uint32_t open = 1U << 31;
  static constexpr std::chrono::microseconds patience{200};

  struct alignas(cache_line) TaskRange {
    std::atomic<std::size_t> next;
    std::size_t end = 0;
  };

  void work(std::size_t worker) {
    try {
      for (std::size_t turn = 0; turn < size(); ++turn) {
        TaskRange& range = ranges_[(worker + turn) % size()];
        while (range.next.load(std::memory_order_relaxed) < range.end) {
          const std::size_t task = range.next.fetch_add(1, std::memory_order_relaxed);
          if (task < range.end) call_(body_, task, worker);
        }
      }
    } catch (...) {
      for (TaskRange& range : ranges_) range.next = range.end;
      const std::scoped_lock lock(error_mutex_);
      if (!error_) error_ = std::current_exception();
    }
  }

  [[noreturn]] void serve(std::size_t worker) {
    const FlushSubnormals flush;
    for (std::uint32_t seen = 0;;) {
      if (!spin_until([&] { return jobs_ != seen; }, patience)) jobs_.wait(seen);
      seen = jobs_;
      for (std::uint32_t gate = gate_; (gate & open) != 0;) {
        if (gate_.compare_exchange_weak(gate, gate + 1)) {
          work(worker);
          --gate_;
          break;
        }
      }
    }
  }

  alignas(cache_line) std::atomic<std::uint32_t> jobs_ = 0;
  std::atomic<std::uint32_t> gate_ = 0;  // It holds `open` plus the count of helpers in the job.
  const void* body_ = nullptr;
  ThreadPool::Call call_ = nullptr;
  std::vector<TaskRange> ranges_;
  std::size_t started_ = 1;
  std::mutex error_mutex_;
  std::exception_ptr error_;
};

namespace {

/// Keeps the idle helpers. It is never destroyed, since their threads outlive static destructors.
class IdleHelpers {
 public:
  static IdleHelpers& instance() {
    static auto* const idle = new IdleHelpers;
    return *idle;
  }

  Helpers* borrow(std::size_t size) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(idle_, size, &Helpers::size);
    if (found == idle_.end()) {
      idle_.reserve(++created_);  // Reserving now means that give_back cannot throw.
      return new Helpers(size);
    }
    Helpers* helpers = *found;
    idle_.erase(found);
    return helpers;
  }

  void give_back(Helpers* helpers) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(helpers);
  }

 private:
  IdleHelpers() {
    pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                   [] {
                     instance().idle_.clear();  // Their threads do not exist in the child.
                     instance().mutex_.unlock();
                   });
  }

  std::mutex mutex_;
  std::vector<Helpers*> idle_;
  std::size_t created_ = 0;
};

}  // namespace

ThreadPool::ThreadPool(std::size_t threads) : size_(threads == 0 ? available_threads() : threads) {}

ThreadPool::~ThreadPool() {
  if (helpers_ != nullptr) IdleHelpers::instance().give_back(helpers_);
}

void ThreadPool::run_in_parallel(std::size_t tasks, const void* body, Call call) {
  if (helpers_ == nullptr) helpers_ = IdleHelpers::instance().borrow(size_);
  helpers_->run(tasks, body, call);
}

}  // namespace polytome
