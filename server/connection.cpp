#include "connection.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "base/text.hpp"

namespace polytome::server {
namespace {

constexpr std::size_t most_header_bytes = 32'768;

}  // namespace

Connection::~Connection() { close(socket_); }

void Connection::set_deadline(Seconds from_now) {
  deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(from_now);
}

bool Connection::wait_for(short event, int stopping) const {
  std::array watched{pollfd{socket_, event, 0}, pollfd{stopping, POLLIN, 0}};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now()).count();
  return left > 0 && poll(watched.data(), watched.size(), static_cast<int>(left)) > 0 &&
         watched[0].revents != 0;
}

bool Connection::receive() {
  std::array<char, 16'384> bytes;
  ssize_t count = recv(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT);
  while (count < 0 && errno == EAGAIN && wait_for(POLLIN))
    count = recv(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT);
  unread_.append(bytes.data(), std::max<ssize_t>(count, 0));
  return count > 0 && Clock::now() < deadline_;
}

bool Connection::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && (errno != EAGAIN || !wait_for(POLLOUT))) return false;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

bool Connection::await_request(int stopping, Seconds longest) {
  parser_.reset();
  parsed_ = 0;
  set_deadline(longest);
  return !unread_.empty() || (wait_for(POLLIN, stopping) && receive());
}

boost::system::error_code Connection::parse_some() {
  boost::system::error_code error = http::error::need_more;
  const std::size_t used = unread_.empty() ? 0 : parser_->put(boost::asio::buffer(unread_), error);
  unread_.erase(0, used);
  parsed_ += used;
  // The parser limits each line, but not their number. A chunked body has lines between its pieces.
  const std::size_t taken = parsed_ + (error == http::error::need_more ? unread_.size() : 0);
  if (taken > most_header_bytes + 8 * parser_->get().body().size())
    return http::error::header_limit;
  if (error != http::error::need_more) return error;
  if (receive()) return {};
  if (Clock::now() < deadline_) throw Refusal(400, "the request is cut short");
  throw Refusal(408, "the request took more than {} seconds to arrive", patience_.count());
}

const Request& Connection::read_headers() {
  set_deadline(patience_);
  parser_.emplace().header_limit(most_header_bytes);
  parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
  while (!parser_->is_header_done()) {
    const auto error = parse_some();
    if (error == http::error::header_limit)
      throw Refusal(431, "the headers are larger than {} bytes", most_header_bytes);
    if (error) throw Refusal(400, "the request is not well-formed HTTP: {}", error.message());
  }
  return parser_->get();
}

const std::string& Connection::read_body(std::size_t most_bytes) {
  const Request& request = parser_->get();
  if (!parser_->content_length() && !parser_->chunked())
    throw Refusal(411, "the request needs a body and its length");
  const auto require_room = [&](std::size_t bytes) {
    if (bytes > most_bytes)
      throw Refusal(413, "the body is larger than {} bytes", with_commas(most_bytes));
  };
  require_room(parser_->content_length().value_or(0));
  if (boost::beast::iequals(request[http::field::expect], "100-continue"))
    send("HTTP/1.1 100 Continue\r\n\r\n");
  while (!parser_->is_done()) {
    if (const auto error = parse_some())
      throw Refusal(400, "the body is not well-formed HTTP: {}", error.message());
    require_room(request.body().size());
  }
  return request.body();
}

bool Connection::answer(const Response& response, bool last) {
  const bool was_read = parser_ && parser_->is_done();
  const bool stays_open = was_read && parser_->keep_alive() && !last;
  const bool has_body = !parser_ || parser_->get().method() != http::verb::head;
  const auto reason = http::obsolete_reason(static_cast<http::status>(response.status));
  set_deadline(patience_);
  const bool sent = send(
      fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n"
                  "X-Content-Type-Options: nosniff\r\n{}\r\n{}",
                  response.status, std::string_view(reason.data(), reason.size()), response.type,
                  response.body.size(), stays_open ? "keep-alive" : "close",
                  response.status == 401 ? "WWW-Authenticate: Bearer\r\n" : "",
                  has_body ? std::string_view(response.body) : ""));
  if (was_read) return sent && stays_open;
  // Closing with bytes unread would reset the connection before the client had read the answer.
  shutdown(socket_, SHUT_WR);
  for (set_deadline(Seconds(1)); receive();) unread_.clear();
  return false;
}

}  // namespace polytome::server
