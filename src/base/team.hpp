#pragma once

#include <cstddef>

#include "base/subnormals.hpp"

namespace polytome {

class Crew;

/// The calling thread and its helpers. Helpers are borrowed from a process-wide stock at the first
/// parallel job, so teams are cheap, several can work at once, and a forked child starts afresh.
class Team {
 public:
  /// 0 threads means every available core.
  explicit Team(std::size_t threads);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Calls body(task, worker) for each task in [0, tasks), with subnormals flushed, and rethrows
  /// the first exception. Which worker runs a task varies, so results must not depend on it.
  /// Worker 0 is the caller, which runs everything where the job is not `worth_sharing`.
  template <class Body>
  void run(std::size_t tasks, const Body& body, bool worth_sharing = true) {
    const FlushSubnormals flush;
    if (size_ == 1 || tasks <= 1 || !worth_sharing) {
      for (std::size_t task = 0; task < tasks; ++task) body(task, std::size_t{0});
      return;
    }
    share(tasks, &body, [](const void* erased, std::size_t task, std::size_t worker) {
      (*static_cast<const Body*>(erased))(task, worker);
    });
  }

  using Call = void (*)(const void* body, std::size_t task, std::size_t worker);

 private:
  void share(std::size_t tasks, const void* body, Call call);

  std::size_t size_;
  Crew* crew_ = nullptr;
};

}  // namespace polytome
