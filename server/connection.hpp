#pragma once

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <chrono>
#include <optional>
#include <string>

#include "refusal.hpp"

namespace polytome::server {

namespace http = boost::beast::http;
using Request = http::request<http::string_body>;

struct Response {
  int status = 200;
  std::string body;
  std::string_view type = "application/json";
};

/// A client's socket, with Boost.Beast's parser. Each request has one deadline for all of its
/// bytes, so that a slow client cannot hold a thread. Reading throws a Refusal past a limit.
class Connection {
 public:
  using Seconds = std::chrono::duration<double>;

  Connection(int socket, Seconds patience) : socket_(socket), patience_(patience) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Returns false if the client stays idle, or if the descriptor `stopping` becomes readable.
  bool await_request(int stopping, Seconds longest);
  const Request& read_headers();
  const std::string& read_body(std::size_t most_bytes);
  /// Returns whether the connection can take another request. It cannot after the `last` answer,
  /// or if part of this request is unread.
  bool answer(const Response& response, bool last);

 private:
  using Clock = std::chrono::steady_clock;

  void set_deadline(Seconds from_now);
  /// Returns false at the deadline.
  [[nodiscard]] bool wait_for(short event, int stopping = -1) const;
  /// Adds to the unread bytes. Returns false at the deadline, or if the client has closed.
  bool receive();
  bool send(std::string_view bytes);
  /// Parses some unread bytes, or receives more. Returns the parser's error.
  boost::system::error_code parse_some();

  int socket_;
  Seconds patience_;
  Clock::time_point deadline_;
  std::string unread_;
  std::size_t parsed_ = 0;  // This counts the bytes of the present request.
  std::optional<http::request_parser<http::string_body>> parser_;
};

}  // namespace polytome::server
