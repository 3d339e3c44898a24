#pragma once

#include <cstddef>

#include "base/subnormals.hpp"

namespace polytome {

class Helpers;

/// A pool is the calling thread plus helper threads, which its first parallel job borrows from a
/// process-wide list. So pools are cheap, several can work at once, and a fork starts afresh.
class ThreadPool {
 public:
  /// A count of 0 means one thread for every available core.
  explicit ThreadPool(std::size_t threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Calls body(task, worker) for each task in [0, tasks), with subnormals flushed, and rethrows
  /// the first exception. Which worker runs a task varies, so results must not depend on it.
  /// Worker 0 is the caller, which runs everything where the job is not `worth_parallelizing`.
  template <class Body>
  void run(std::size_t tasks, const Body& body, bool worth_parallelizing = true) {
    const FlushSubnormals flush;
    if (size_ == 1 || tasks <= 1 || !worth_parallelizing) {
      for (std::size_t task = 0; task < tasks; ++task) body(task, std::size_t{0});
      return;
    }
    run_in_parallel(tasks, &body, [](const void* erased, std::size_t task, std::size_t worker) {
      (*static_cast<const Body*>(erased))(task, worker);
    });
  }

  using Call = void (*)(const void* body, std::size_t task, std::size_t worker);

 private:
  void run_in_parallel(std::size_t tasks, const void* body, Call call);

  std::size_t size_;
  Helpers* helpers_ = nullptr;
};

}  // namespace polytome
