#pragma once

#include <cstddef>

#include "base/subnormals.hpp"

namespace polytome {

class Helpers;

/// The calling thread and its helpers. Helpers are borrowed from a process-wide idle at the first
/// parallel job, so pools are cheap, several can work at once, and a forked child starts afresh.
class ThreadPool {
 public:
  /// 0 threads means every available core.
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
