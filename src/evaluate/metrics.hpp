#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "evaluate/calibration.hpp"
#include "evaluate/ranking.hpp"
#include "evaluate/scored_rows.hpp"
#include "polytome/evaluate.hpp"
#include "polytome/predict.hpp"
#include "store/json.hpp"

namespace polytome {

Json json_of(const Evaluation& result);

/// Returns the loss of one label of a multi-label row. It uses log σ(−z) = log σ(z) − z.
inline double label_loss(const Predictions& predictions, std::size_t cell, float target) {
  return (1 - target) * double{predictions.logits[cell]} - predictions.log_probabilities[cell];
}

/// Accumulates scores from predictions and true labels, a chunk at a time.
class Metrics {
 public:
  explicit Metrics(const Model& model);

  [[nodiscard]] Wanted wanted() const {
    return {.logits = task_ == Task::multilabel,
            .probabilities = true,
            .log_probabilities = true,
            .decisions = true};
  }

  void add(const ScoredRows& rows);
  /// Throws a DataError unless some row had one of the model's labels.
  [[nodiscard]] Evaluation finish(const ScoredData& data);

 private:
  struct Counts {
    std::size_t hits = 0;
    std::size_t actual = 0;
    std::size_t predicted = 0;
  };

  void add(const Predictions& predictions, std::span<const std::int32_t> labels);
  void add(const Predictions& predictions, std::span<const float> indicators);
  void add_probabilities(std::span<const float> row, std::size_t label, std::size_t answer);
  void add_forecast(float probability, bool came_true);
  void finish_probabilities();
  void finish_costs();
  void finish_single_label(const std::vector<std::string>& names);
  void finish_multilabel(const std::vector<std::string>& names);
  static ClassScores scores_of(const std::string& name, const Counts& counts);

  Task task_;
  std::size_t classes_;
  std::span<const float> costs_;
  Evaluation result_;
  CalibrationCounts calibration_;
  double loss_ = 0;
  std::size_t scored_ = 0;  // This counts rows of known classes, or known multi-label cells.
  std::size_t right_rows_ = 0;
  std::vector<Counts> label_counts_;
  std::vector<Ranking> rankings_;
  std::vector<std::size_t> rows_by_rank_;  // This counts rows by the rank of their true class.
  double squared_errors_ = 0;
  std::array<ReliabilityBin, 15> bin_sums_{};
  std::size_t forecasts_ = 0;
};

}  // namespace polytome
