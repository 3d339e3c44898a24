#include "connection.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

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

ssize_t Connection::refill() {
  ssize_t count = recv(socket_, buffer_.data(), buffer_.size(), MSG_DONTWAIT);
  while (count < 0 && errno == EAGAIN && wait_for(POLLIN))
    count = recv(socket_, buffer_.data(), buffer_.size(), MSG_DONTWAIT);
  unread_ = {buffer_.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
  return count;
}

bool Connection::await_request(int stopping, Seconds longest) {
  set_deadline(longest);
  if (unread_.empty() && !(wait_for(POLLIN, stopping) && refill() > 0)) return false;
  set_deadline(patience_);
  allowance_ = most_header_bytes;
  in_body_ = false;
  return true;
}

void Connection::allow_body(std::size_t bytes) {
  allowance_ = 2 * bytes + most_header_bytes;  // A chunked body has lengths between its pieces.
  in_body_ = true;
}

ssize_t Connection::read(char* out, std::size_t size) {
  if (!refusal_ && allowance_ == 0)
    refusal_ = in_body_ ? Refusal(413, "the body is too large")
                        : Refusal(431, "the headers are larger than {} bytes", most_header_bytes);
  if (refusal_) return -1;
  if (unread_.empty()) {
    // "100 Continue" must go out before the client sends its body.
    if (!output_.empty() && !flush()) return -1;
    const ssize_t count = refill();
    if (Clock::now() >= deadline_)
      refusal_ = Refusal(408, "the request took more than {} seconds to arrive", patience_.count());
    if (count <= 0 || refusal_) return refusal_ ? -1 : count;
  }
  size = unread_.copy(out, std::min(size, allowance_));
  unread_.remove_prefix(size);
  allowance_ -= size;
  return static_cast<ssize_t>(size);
}

ssize_t Connection::write(const char* bytes, std::size_t size) {
  output_.append(bytes, size);
  return static_cast<ssize_t>(size);
}

bool Connection::flush(std::string_view instead) {
  set_deadline(patience_);
  std::string_view left = instead.empty() ? output_ : instead;
  while (!left.empty()) {
    const ssize_t count = send(socket_, left.data(), left.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && (errno != EAGAIN || !wait_for(POLLOUT))) return false;
    left.remove_prefix(std::max<ssize_t>(count, 0));
  }
  output_.clear();
  if (output_.capacity() > buffer_.size()) output_.shrink_to_fit();
  return true;
}

void Connection::linger() {
  shutdown(socket_, SHUT_WR);
  set_deadline(Seconds(1));
  while (refill() > 0 && Clock::now() < deadline_) {
  }
}

}  // namespace polytome::server
