#pragma once

#include <fmt/format.h>

#include <utility>

#include "polytome/error.hpp"

namespace polytome {

template <class Kind = DataError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Kind(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace polytome
