#include "counters.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace polytome::server {
namespace {

std::string family(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP polytome_{0} {2}\n# TYPE polytome_{0} {1}\n", name, type, help);
}

std::string counts_by(std::string_view name, std::string_view label,
                      const std::map<std::string, std::size_t>& counts, std::string_view help) {
  std::string text = family(name, "counter", help);
  for (const auto& [value, count] : counts) {
    text += fmt::format("polytome_{}{{{}=\"", name, label);
    for (const char c : value) {
      if (c == '\\' || c == '"' || c == '\n') text += '\\';
      text += c == '\n' ? 'n' : c;
    }
    text += fmt::format("\"}} {}\n", count);
  }
  return text;
}

}  // namespace

void Counters::add_response(int status) {
  const std::scoped_lock lock(mutex_);
  ++responses_[std::to_string(status)];
}

void Counters::add_prediction(const Tally& tally, std::chrono::duration<double> latency) {
  const std::scoped_lock lock(mutex_);
  tally_.rows += tally.rows;
  for (const auto kind : {&Tally::missing, &Tally::unseen, &Tally::far_off}) {
    for (const auto& [column, count] : tally.*kind) (tally_.*kind)[column] += count;
  }
  ++latencies_.at(std::ranges::lower_bound(latency_bounds, latency.count()) -
                  latency_bounds.begin());
  latency_sum_ += latency.count();
}

void Counters::add_reload(bool succeeded) {
  const std::scoped_lock lock(mutex_);
  ++reloads_[succeeded ? "succeeded" : "failed"];
}

std::string Counters::to_text() {
  const std::scoped_lock lock(mutex_);
  std::string text =
      counts_by("responses_total", "status", responses_, "Responses sent.") +
      counts_by("reloads_total", "result", reloads_, "Attempts to load the model again.") +
      counts_by("missing_values_total", "column", tally_.missing,
                "Cells that were missing or could not be read.") +
      counts_by("unseen_values_total", "column", tally_.unseen,
                "Categories and sparse features that training never saw.") +
      counts_by("far_off_rows_total", "column", tally_.far_off,
                "Rows with a number far outside the training range.") +
      family("rows_total", "counter", "Rows predicted.") +
      fmt::format("polytome_rows_total {}\n", tally_.rows) +
      family("predict_seconds", "histogram", "From a request's last byte to its answer.");
  std::size_t count = 0;
  for (std::size_t i = 0; i < latencies_.size(); ++i) {
    text += fmt::format("polytome_predict_seconds_bucket{{le=\"{}\"}} {}\n",
                        i < latency_bounds.size() ? fmt::to_string(latency_bounds.at(i)) : "+Inf",
                        count += latencies_.at(i));
  }
  return text + fmt::format("polytome_predict_seconds_sum {}\npolytome_predict_seconds_count {}\n",
                            latency_sum_, count);
}

}  // namespace polytome::server
