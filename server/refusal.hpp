#pragma once

#include <fmt/format.h>

#include "polytome/error.hpp"

namespace polytome::server {

/// Refuses a request with this HTTP status, and with the message as the response's body.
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
