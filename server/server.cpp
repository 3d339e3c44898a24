#include "server.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <thread>

#include "base/fail.hpp"
#include "model/json.hpp"
#include "polytome/system.hpp"

namespace polytome::server {
namespace {

constexpr std::size_t most_connections = 256;
constexpr std::size_t refusing_threads = 32;
constexpr std::chrono::seconds longest_idle(30);

bool is_loopback(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == 127;
  return equal_ignoring_case(host, "localhost") || host == "::1" || host == "[::1]";
}

/// Compares in a time that does not depend on where the strings differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
  std::size_t difference = given.size() ^ secret.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

Response error_response(const std::exception& error) {
  const auto* refusal = dynamic_cast<const Refusal*>(&error);
  std::string message = error.what();
  if (message.contains('`'))
    message += ". A request has no options, so send UTF-8, ISO dates and plain numbers";
  return {refusal != nullptr                              ? refusal->status()
          : dynamic_cast<const Error*>(&error) != nullptr ? 422
                                                          : 500,
          Json{{"error", message}}.dump(-1, ' ', false, Json::error_handler_t::replace)};
}

}  // namespace

Server::Server(Settings settings)
    : settings_(std::move(settings)),
      turns_(static_cast<std::ptrdiff_t>(available_threads())),
      finishing_event_(eventfd(0, EFD_CLOEXEC)) {
  if (settings_.token.empty() && !is_loopback(settings_.host)) {
    fail<UsageError>(
        "other machines can reach {}, so it needs a token; give --token-file, or set "
        "POLYTOME_TOKEN",
        quote(settings_.host));
  }
  model_ = std::make_shared<const ServedModel>(settings_);
  listen();
}

void Server::listen() {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(settings_.host.c_str(), std::to_string(settings_.port).c_str(), &wanted,
                  &found) != 0)
    found = nullptr;
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> addresses(found, freeaddrinfo);
  errno = EADDRNOTAVAIL;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    listener_ = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const int yes = 1;
    setsockopt(listener_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    setsockopt(listener_, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    sockaddr_in6 bound{};  // The port has the same offset in IPv4 and IPv6 addresses.
    socklen_t size = sizeof bound;
    if (bind(listener_, address->ai_addr, address->ai_addrlen) != 0 ||
        ::listen(listener_, SOMAXCONN) != 0 ||
        getsockname(listener_, reinterpret_cast<sockaddr*>(&bound), &size) != 0)
      continue;
    settings_.port = ntohs(bound.sin6_port);
    return;
  }
  fail("cannot listen on {}: {}; choose another --host or --port", url(),
       std::generic_category().message(errno));
}

void Server::run() {
  std::array watched{pollfd{listener_, POLLIN, 0}, pollfd{finishing_event_, POLLIN, 0}};
  while (poll(watched.data(), watched.size(), -1) < 0 || !finishing_) {
    threads_.wait(most_connections + refusing_threads);
    const int socket = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
    if (socket < 0) continue;
    ++threads_;
    std::thread(&Server::converse, this, socket, ++connections_ <= most_connections).detach();
  }
  close(listener_);
  while (const std::size_t left = threads_) threads_.wait(left);
}

void Server::converse(int socket, bool has_room) {
  {
    Connection connection(socket, Connection::Seconds(settings_.seconds_per_request));
    const auto answer = [&](const Response& response) {
      counters_.add_response(response.status);
      return connection.answer(response, finishing_);
    };
    while (has_room && connection.await_request(finishing_event_, longest_idle) &&
           answer(respond(connection))) {
    }
    --connections_;
    if (!has_room)
      answer(error_response(
          Refusal(429, "the server has its {} connections; try again", most_connections)));
  }
  --threads_;
  threads_.notify_one();
}

Response Server::respond(Connection& connection) try {
  const Request& request = connection.read_headers();
  const std::string path(request.target().substr(0, request.target().find('?')));
  authorize(request, path);
  if (path == "/predict") {
    if (request.method() != http::verb::post) throw Refusal(405, "/predict takes POST");
    return predict(request, connection);
  }
  Response response;
  if (path == "/health") response.body = R"({"status":"ok"})";
  if (path == "/model") response.body = model()->description();
  if (path == "/openapi.json") response.body = model()->openapi();
  if (path == "/metrics")
    response = {200, counters_.to_text(), "text/plain; version=0.0.4; charset=utf-8"};
  if (response.body.empty())
    throw Refusal(404, "the paths are /predict, /health, /model, /openapi.json and /metrics");
  if (request.method() != http::verb::get && request.method() != http::verb::head)
    throw Refusal(405, "{} takes GET", path);
  return response;
} catch (const std::exception& error) {
  return error_response(error);
}

void Server::authorize(const Request& request, std::string_view path) const {
  if (settings_.token.empty()) {
    // This blocks DNS rebinding, by which a web page reaches this port under a name of its own.
    std::string host(request[http::field::host]);
    if (!host.ends_with(']')) host = host.substr(0, host.rfind(':'));
    if (!host.empty() && !is_loopback(host))
      throw Refusal(403, "without a token, the server answers only as localhost");
  } else if (path != "/health") {
    const std::string given(request[http::field::authorization]);
    if (!equal_ignoring_case(given.substr(0, 7), "Bearer ") ||
        !is_same_secret(trimmed(std::string_view(given).substr(7)), settings_.token))
      throw Refusal(401, "send the token as 'Authorization: Bearer TOKEN'");
  }
}

Response Server::predict(const Request& request, Connection& connection) {
  std::string type(request[http::field::content_type]);
  type = with_capitals(trimmed(type.substr(0, type.find(';'))), 0);
  if (request.count(http::field::content_encoding) > 0 || type == "multipart/form-data")
    throw Refusal(415, "send the data itself as the body, neither compressed nor as a form");
  const std::string& body = connection.read_body(settings_.most_body_bytes);

  const auto start = std::chrono::steady_clock::now();
  // A small table never waits behind large requests. Even a small picture may be large decoded.
  const bool takes_turn =
      body.size() > 16'384 || (type != "application/json" && type != "text/csv");
  if (takes_turn) turns_.acquire();
  const std::shared_ptr<void> turn(nullptr,
                                   [&](void* /*none*/) { turns_.release(takes_turn ? 1 : 0); });
  Tally tally;
  Response response{.body = model()->predict(type, body, tally)};
  counters_.add_prediction(tally, std::chrono::steady_clock::now() - start);
  return response;
}

std::shared_ptr<const ServedModel> Server::model() {
  const std::scoped_lock lock(model_mutex_);
  return model_;
}

std::string Server::url() const {
  const bool six = settings_.host.contains(':');
  return fmt::format("http://{}:{}", six ? '[' + settings_.host + ']' : settings_.host,
                     settings_.port);
}

void Server::reload() {
  try {
    auto fresh = std::make_shared<const ServedModel>(settings_);
    const std::scoped_lock lock(model_mutex_);
    model_.swap(fresh);
  } catch (const std::exception&) {
    counters_.add_reload(false);
    throw;
  }
  counters_.add_reload(true);
}

void Server::finish() {
  finishing_ = true;
  eventfd_write(finishing_event_, 1);
}

}  // namespace polytome::server
