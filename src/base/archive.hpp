#pragma once

#include <cstring>
#include <map>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/fail.hpp"

namespace polytome {

/// An archive maps names to numbers. One function both saves and restores an object's state.
class Archive {
 public:
  using Entries = std::map<std::string, std::string>;

  /// Creates an empty archive for saving.
  Archive() = default;
  /// Creates an archive that restores from `entries`.
  explicit Archive(Entries entries) : entries_(std::move(entries)), restores_(true) {}

  [[nodiscard]] bool restores() const { return restores_; }
  [[nodiscard]] const Entries& entries() const { return entries_; }
  [[nodiscard]] bool has(const std::string& name) const {
    return entries_.contains(prefix_ + name);
  }

  /// Calls list(), and puts `prefix` before every name that it uses.
  template <class List>
  void within(const std::string& prefix, const List& list) {
    const std::string outer = std::exchange(prefix_, prefix_ + prefix);
    list();
    prefix_ = outer;
  }

  /// Saves or restores a vector. Restoring resizes an empty one; any other must match in size.
  template <class T>
    requires std::is_arithmetic_v<T>
  void operator()(const std::string& name, std::vector<T>& values) {
    if (!restores_) {
      entries_[prefix_ + name].assign(reinterpret_cast<const char*>(values.data()),
                                      values.size() * sizeof(T));
      return;
    }
    const auto found = entries_.find(prefix_ + name);
    if (found != entries_.end() && values.empty()) values.resize(found->second.size() / sizeof(T));
    if (found == entries_.end() || found->second.size() != values.size() * sizeof(T))
      fail("the checkpoint's {} does not fit this run", prefix_ + name);
    found->second.copy(reinterpret_cast<char*>(values.data()), found->second.size());
  }

  /// Saves or restores a number, a flag or an enumerator.
  template <class T>
    requires std::is_scalar_v<T>
  void operator()(const std::string& name, T& value) {
    using Stored = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;
    std::vector one{static_cast<Stored>(value)};
    (*this)(name, one);
    value = static_cast<T>(one[0]);
  }

 private:
  Entries entries_;
  std::string prefix_;
  bool restores_ = false;
};

}  // namespace polytome
