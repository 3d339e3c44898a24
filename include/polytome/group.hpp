#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace polytome {

/// Processes that train one model together. All of them make the same calls in the same order, from
/// the thread that called `train`, and get the same results.
class Group {
 public:
  /// Joins the processes that mpirun or srun started, or returns null if there is only this one.
  /// Call it once.
  static std::unique_ptr<Group> launched();

  /// During stack unwinding, the destructor ends every process rather than wait for them.
  virtual ~Group() = default;

  [[nodiscard]] virtual std::size_t rank() const = 0;
  [[nodiscard]] virtual std::size_t size() const = 0;
  /// Replaces each value by its sum over the processes.
  virtual void sum(std::span<float> values) = 0;
  virtual void sum(std::span<double> values) = 0;
  /// Returns every process's bytes, in order of rank.
  virtual std::vector<std::string> gather(std::string_view bytes) = 0;
};

}  // namespace polytome
