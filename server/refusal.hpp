#pragma once

#include <fmt/format.h>

#include "polytome/error.hpp"

namespace polytome::server {

/// A request that gets this HTTP status, and the message as its body.
class Refusal : public Error {
 public:
  template <class... Args>
  Refusal(int status, fmt::format_string<Args...> message, Args&&... args)
      : Error(fmt::format(message, std::forward<Args>(args)...)), status_(status) {}
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

}  // namespace polytome::server
