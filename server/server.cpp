#include "server.hpp"

#include <arpa/inet.h>
#include <sys/eventfd.h>

#include <charconv>

#include "base/fail.hpp"
#include "connection.hpp"
#include "model/json.hpp"
#include "polytome/system.hpp"

namespace polytome::server {
namespace {

constexpr std::size_t most_connections = 256;
constexpr std::size_t refusing_threads = 32;
constexpr std::chrono::seconds longest_idle(30);
constexpr const char* json_type = "application/json";

/// Whether this thread's request has a body that is yet to be read. Its connection cannot be
/// reused.
thread_local bool body_is_unread = false;

thread_local const Connection* own_connection = nullptr;

std::string error_body(std::string_view message) {
  return Json{{"error", message}}.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// For a request that cpp-httplib never saw whole.
std::string whole_response(const Refusal& refusal) {
  const std::string body = error_body(refusal.what());
  return fmt::format(
      "HTTP/1.1 {} Refused\r\nConnection: close\r\nContent-Type: {}\r\nContent-Length: "
      "{}\r\n\r\n{}",
      refusal.status(), json_type, body.size(), body);
}

bool is_loopback(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == 127;
  return equal_ignoring_case(host, "localhost") || host == "::1" || host == "[::1]";
}

/// In a time that does not depend on where they differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
  std::size_t difference = given.size() ^ secret.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

void answer_error(const httplib::Request& /*request*/, httplib::Response& response,
                  std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const std::exception& error) {
    const auto* refusal = dynamic_cast<const Refusal*>(&error);
    response.status = refusal != nullptr                              ? refusal->status()
                      : dynamic_cast<const Error*>(&error) != nullptr ? 422
                                                                      : 500;
    std::string message = error.what();
    if (message.find('`') != std::string::npos)
      message += ". A request has no options, so send UTF-8, ISO dates and plain numbers";
    response.set_content(error_body(message), json_type);
    if (response.status == 401) response.set_header("WWW-Authenticate", "Bearer");
  }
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
  new_task_queue = [] { return new httplib::ThreadPool(most_connections + refusing_threads); };
  set_tcp_nodelay(true);
  set_keep_alive_max_count(1'000'000'000);
  set_keep_alive_timeout(longest_idle.count());
  // The default would let a second server share the port unnoticed.
  set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  add_routes();

  errno = EADDRNOTAVAIL;
  const bool bound = settings_.port == 0 ? (settings_.port = bind_to_any_port(settings_.host)) > 0
                                         : bind_to_port(settings_.host, settings_.port);
  if (!bound || ::listen(svr_sock_, SOMAXCONN) != 0)
    fail("cannot listen on {}: {}; choose another --host or --port", url(),
         std::generic_category().message(errno));
}

Server::~Server() { close(finishing_event_); }

void Server::add_routes() {
  using httplib::Request;
  using httplib::Response;
  set_pre_routing_handler([this](const Request& request, Response& /*response*/) {
    admit(request);
    return HandlerResponse::Unhandled;
  });
  set_exception_handler(answer_error);
  set_error_handler([](const Request& /*request*/, Response& response) {
    if (!response.body.empty()) return;
    response.set_content(
        error_body("the request is not well-formed HTTP, or has a line of over 8 kB"), json_type);
    body_is_unread = true;
  });
  set_post_routing_handler([this](const Request& /*request*/, Response& response) {
    if (!own_connection->refusal()) counters_.add_response(response.status);
    response.set_header("X-Content-Type-Options", "nosniff");
    if (body_is_unread && response.headers.erase("Keep-Alive") > 0)
      response.set_header("Connection", "close");
  });
  Post("/predict",
       [this](const Request& request, Response& response, const httplib::ContentReader& read) {
         predict(request, response, read);
       });
  Get("/health", [](const Request& /*request*/, Response& response) {
    response.set_content(R"({"status":"ok"})", json_type);
  });
  Get("/model", [this](const Request& /*request*/, Response& response) {
    response.set_content(model()->description(), json_type);
  });
  Get("/openapi.json", [this](const Request& /*request*/, Response& response) {
    response.set_content(model()->openapi(), json_type);
  });
  Get("/metrics", [this](const Request& /*request*/, Response& response) {
    response.set_content(counters_.to_text(), "text/plain; version=0.0.4; charset=utf-8");
  });
}

// Before any of the body is read.
void Server::admit(const httplib::Request& request) const {
  const std::string& path = request.path;
  if (settings_.token.empty()) {
    // A web page could otherwise reach this port through a name of its own that points here.
    std::string host = request.get_header_value("Host");
    if (!host.ends_with(']')) host = host.substr(0, host.rfind(':'));
    if (!host.empty() && !is_loopback(host))
      throw Refusal(403, "without a token, the server answers only as localhost");
  } else if (path != "/health") {
    const std::string given = request.get_header_value("Authorization");
    if (!equal_ignoring_case(given.substr(0, 7), "Bearer ") ||
        !is_same_secret(trimmed(std::string_view(given).substr(7)), settings_.token))
      throw Refusal(401, "send the token as 'Authorization: Bearer TOKEN'");
  }
  if (path == "/predict") {
    if (request.method != "POST") throw Refusal(405, "/predict takes POST");
  } else if (path != "/health" && path != "/model" && path != "/openapi.json" &&
             path != "/metrics") {
    throw Refusal(404, "the paths are /predict, /health, /model, /openapi.json and /metrics");
  } else if (request.method != "GET" && request.method != "HEAD") {
    throw Refusal(405, "{} takes GET", path);
  }
}

void Server::predict(const httplib::Request& request, httplib::Response& response,
                     const httplib::ContentReader& read) {
  const auto too_large = [&] {
    return Refusal(413, "the body is larger than {} bytes", with_commas(settings_.most_body_bytes));
  };
  if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding"))
    throw Refusal(411, "the request needs a body and its length");
  if (request.get_header_value<std::uint64_t>("Content-Length") > settings_.most_body_bytes)
    throw too_large();
  if (request.has_header("Content-Encoding") || request.is_multipart_form_data())
    throw Refusal(415, "send the data itself as the body, neither compressed nor as a form");
  std::string body;
  const bool whole = read([&](const char* bytes, std::size_t size) {
    return body.append(bytes, size).size() <= settings_.most_body_bytes;
  });
  if (!whole)
    throw body.size() > settings_.most_body_bytes ? too_large()
                                                  : Refusal(400, "the body is cut short");
  body_is_unread = false;

  const auto start = std::chrono::steady_clock::now();
  std::string type = request.get_header_value("Content-Type");
  type = trimmed(type.substr(0, type.find(';')));
  std::use_facet<std::ctype<char>>(std::locale::classic())
      .tolower(type.data(), type.data() + type.size());
  // A small table never waits behind large requests. Even a small picture may unpack into much.
  const bool takes_turn = body.size() > 16'384 || (type != json_type && type != "text/csv");
  if (takes_turn) turns_.acquire();
  const std::shared_ptr<void> turn(nullptr,
                                   [&](void* /*none*/) { turns_.release(takes_turn ? 1 : 0); });
  Tally tally;
  response.body = model()->predict(type, body, tally);
  response.set_header("Content-Type", json_type);
  counters_.add_prediction(tally, std::chrono::steady_clock::now() - start);
}

bool Server::process_and_close_socket(socket_t socket) {
  Connection connection(socket, Connection::Seconds(settings_.seconds_per_request));
  const auto refuse = [&](const Refusal& refusal) {
    counters_.add_response(refusal.status());
    connection.flush(whole_response(refusal));
    body_is_unread = true;
  };
  const auto on_headers = [&](httplib::Request& request) {
    connection.allow_body(settings_.most_body_bytes);
    body_is_unread = request.has_header("Transfer-Encoding") ||
                     request.get_header_value<std::uint64_t>("Content-Length") > 0;
    request.headers.erase("Accept-Encoding");  // Compressing would take far longer than predicting.
    request.ranges.clear();
  };
  own_connection = &connection;
  body_is_unread = false;
  if (++connections_ > most_connections) {
    refuse(Refusal(429, "the server has its {} connections; try again", most_connections));
  }
  for (bool closing = false;
       !closing && !body_is_unread && connection.await_request(finishing_event_, longest_idle);) {
    const bool is_last = finishing_;
    const bool answered = process_request(connection, is_last, closing, on_headers);
    if (connection.refusal()) refuse(*connection.refusal());
    closing = connection.refusal() || !connection.flush() || !answered || is_last || closing;
  }
  --connections_;
  if (body_is_unread) connection.linger();
  return true;
}

std::shared_ptr<const ServedModel> Server::model() {
  const std::lock_guard lock(model_mutex_);
  return model_;
}

std::string Server::url() const {
  const bool six = settings_.host.find(':') != std::string::npos;
  return fmt::format("http://{}:{}", six ? '[' + settings_.host + ']' : settings_.host,
                     settings_.port);
}

void Server::run() {
  if (!listen_after_bind()) fail("the server could not accept connections");
}

void Server::reload() {
  try {
    auto fresh = std::make_shared<const ServedModel>(settings_);
    const std::lock_guard lock(model_mutex_);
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
  while (!is_running()) std::this_thread::yield();  // Until then, stop does nothing.
  stop();
}

}  // namespace polytome::server
