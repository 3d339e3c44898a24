#pragma once

#include <httplib.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <semaphore>

#include "counters.hpp"
#include "served_model.hpp"

namespace polytome::server {

/// Each connection has a thread. docs/deployment.md describes the requests and the limits.
class Server final : private httplib::Server {
 public:
  /// Loads the model, and binds the address.
  explicit Server(Settings settings);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() override;

  [[nodiscard]] std::string url() const;
  /// Returns after `finish`, once every request in hand has its answer.
  void run();

  // Both may be called from another thread.
  /// If it throws, the earlier model stays.
  void reload();
  void finish();

 private:
  void add_routes();
  bool process_and_close_socket(socket_t socket) override;
  void admit(const httplib::Request& request) const;
  void predict(const httplib::Request& request, httplib::Response& response,
               const httplib::ContentReader& read);
  [[nodiscard]] std::shared_ptr<const ServedModel> model();

  Settings settings_;
  std::mutex model_mutex_;
  std::shared_ptr<const ServedModel> model_;
  Counters counters_;
  std::counting_semaphore<> turns_;  // Bounds the memory of large requests.
  std::atomic<std::size_t> connections_ = 0;
  std::atomic<bool> finishing_ = false;
  int finishing_event_;
};

}  // namespace polytome::server
