#pragma once

#include <fmt/format.h>

#include "polytome/data.hpp"

namespace polytome {

/// These callbacks receive the messages for the user. Any of them may be empty.
struct Notes {
  OnNote on_note;
  OnNote on_warning;
  std::function<void(double fraction)> on_pictures;  // It receives the fraction of pictures read.

  template <class... Args>
  void tell(fmt::format_string<Args...> message, Args&&... args) const {
    if (on_note) on_note(fmt::format(message, std::forward<Args>(args)...));
  }

  template <class... Args>
  void warn(fmt::format_string<Args...> message, Args&&... args) const {
    if (on_warning) on_warning(fmt::format(message, std::forward<Args>(args)...));
  }
};

}  // namespace polytome
