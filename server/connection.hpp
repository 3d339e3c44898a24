#pragma once

#include <httplib.h>

#include <array>
#include <chrono>
#include <optional>
#include <string>

#include "refusal.hpp"

namespace polytome::server {

/// A client's socket. cpp-httplib's own has a time limit only for each read, and none on the size
/// of the headers. This one limits whole requests, and sends each answer in one piece.
class Connection final : public httplib::Stream {
 public:
  using Seconds = std::chrono::duration<double>;

  Connection(int socket, Seconds patience) : socket_(socket), patience_(patience) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() override;

  /// False if the client stays idle, or the descriptor `stopping` becomes readable first.
  bool await_request(int stopping, Seconds longest);
  /// After the headers, which have a limit of their own.
  void allow_body(std::size_t bytes);
  /// Why reading stopped, if it was for a limit.
  [[nodiscard]] const std::optional<Refusal>& refusal() const { return refusal_; }

  /// Sends what was written, or `instead` if that is not empty. False if the client did not take
  /// it.
  bool flush(std::string_view instead = "");
  /// Reads and drops what the client still sends, for a moment, so that it gets to read the answer.
  void linger();

  [[nodiscard]] bool is_readable() const override { return true; }
  [[nodiscard]] bool is_writable() const override { return true; }
  ssize_t read(char* out, std::size_t size) override;
  ssize_t write(const char* bytes, std::size_t size) override;
  void get_remote_ip_and_port(std::string& /*address*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*address*/, int& /*port*/) const override {}
  [[nodiscard]] socket_t socket() const override { return socket_; }

 private:
  using Clock = std::chrono::steady_clock;

  void set_deadline(Seconds from_now);
  /// False at the deadline.
  [[nodiscard]] bool wait_for(short event, int stopping = -1) const;
  /// As recv does, but waits until the deadline.
  ssize_t refill();

  int socket_;
  Seconds patience_;
  Clock::time_point deadline_;
  std::array<char, 16'384> buffer_{};
  std::string_view unread_;
  std::size_t allowance_ = 0;
  bool in_body_ = false;
  std::optional<Refusal> refusal_;
  std::string output_;
};

}  // namespace polytome::server
