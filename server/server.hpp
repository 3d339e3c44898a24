#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <semaphore>

#include "connection.hpp"
#include "counters.hpp"
#include "served_model.hpp"

namespace polytome::server {

/// Each connection has a thread. docs/deployment.md describes the requests and the limits.
class Server {
 public:
  /// Loads the model, and binds the address.
  explicit Server(Settings settings);

  [[nodiscard]] std::string url() const;
  /// Returns after `finish`, once every request in hand has its answer.
  void run();

  /// Keeps the earlier model if it throws. Another thread may call `reload` and `finish`.
  void reload();
  void finish();

 private:
  void listen();
  void converse(int socket, bool has_room);
  Response respond(Connection& connection);
  void authorize(const Request& request, std::string_view path) const;
  Response predict(const Request& request, Connection& connection);
  [[nodiscard]] std::shared_ptr<const ServedModel> model();

  Settings settings_;
  std::mutex model_mutex_;
  std::shared_ptr<const ServedModel> model_;
  Counters counters_;
  std::counting_semaphore<> turns_;  // Large requests take turns, which bounds their memory.
  std::atomic<std::size_t> connections_ = 0;
  std::atomic<std::size_t> threads_ = 0;  // These include the ones that only refuse a client.
  std::atomic<bool> finishing_ = false;
  int finishing_event_;
  int listener_ = -1;
};

}  // namespace polytome::server
