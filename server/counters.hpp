#pragma once

#include <array>
#include <chrono>
#include <map>
#include <mutex>
#include <string>

namespace polytome::server {

/// Counts one request's rows, and their missing, unseen and far-off values by column.
struct Tally {
  std::size_t rows = 0;
  std::map<std::string, std::size_t> missing;
  std::map<std::string, std::size_t> unseen;
  std::map<std::string, std::size_t> far_off;
};

/// The server's totals since it started. Calls may overlap.
class Counters {
 public:
  void add_response(int status);
  void add_prediction(const Tally& tally, std::chrono::duration<double> latency);
  void add_reload(bool succeeded);

  /// Returns the totals in Prometheus's text format.
  [[nodiscard]] std::string to_text();

 private:
  static constexpr std::array latency_bounds{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01,
                                             0.025,  0.05,    0.1,    0.25,  1.0,    5.0};

  std::mutex mutex_;
  std::map<std::string, std::size_t> responses_;
  std::map<std::string, std::size_t> reloads_{{"failed", 0}, {"succeeded", 0}};
  Tally tally_;
  std::array<std::size_t, latency_bounds.size() + 1> latencies_{};
  double latency_sum_ = 0;
};

}  // namespace polytome::server
