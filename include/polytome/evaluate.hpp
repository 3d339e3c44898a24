#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "polytome/data.hpp"
#include "polytome/model.hpp"

namespace polytome {

struct CurvePoint {
  double recall = 0;
  double precision = 0;
};

/// Summarizes the predictions whose probability fell in one of 15 equal bins.
struct ReliabilityBin {
  std::size_t count = 0;
  double probability = 0;  ///< This is their mean probability.
  double frequency = 0;    ///< This fraction of them came true.
};

struct ClassScores {
  std::string name;
  std::size_t support = 0;    ///< This many rows truly have the class.
  std::size_t predicted = 0;  ///< This many rows are predicted to have it.
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  /// Both scores are one-vs-rest, and are absent for a class that the model lacks.
  std::optional<double> average_precision;
  std::optional<double> roc_auc;  ///< It also needs rows both in and outside the class.
  /// The precision-recall curve has a point at every 2% of recall.
  std::vector<CurvePoint> curve;
};

/// Compares the cases of one class that the probabilities expect with those that occurred.
struct CalibrationCheck {
  enum class Verdict {
    good,       ///< No class is off, and the rows are enough to show it.
    uncertain,  ///< No class is clearly off, but the rows are too few to rule that out.
    poor,       ///< The class below is off.
    too_sure,   ///< Across the classes, the likeliest is given too much probability,
    too_unsure  ///< or too little.
  };
  /// The comparison is made over all rows, those that give the class a probability of 0.1 or more,
  /// and those for which the model answers it.
  enum class Among { all, possible, answered };

  Verdict verdict = Verdict::good;
  /// The rest describes the comparison that came out worst.
  std::string name;
  Among among = Among::all;
  double expected = 0;
  std::size_t observed = 0;
  bool is_off = false;  ///< The two differ by more than a fifth, and by more than chance.
};

/// Scores on labelled rows, by scikit-learn's definitions. Every row counts once.
struct Evaluation {
  Task task = Task::multiclass;
  std::string rule;  ///< This says what the model answers. Every score of answers follows it.
  std::size_t rows = 0;
  std::size_t unlabelled_rows = 0;  ///< Every score leaves these rows out.
  double accuracy = 0;              ///< For multi-label, a row counts only if every label is right.
  std::array<double, 2> accuracy_interval{};  ///< This is Wilson's 95% interval.
  double log_loss = 0;  ///< The mean is over rows of known classes or, for multi-label, labels.
  double macro_f1 = 0;
  /// Each is the mean over the classes that have the score, or NaN if none has. A binary model
  /// reports its second class's.
  double roc_auc = 0;
  double average_precision = 0;
  /// The probabilities' squared errors are summed over the classes. Multi-label averages them over
  /// the labels, and a binary model counts only the second class.
  double brier_score = 0;
  /// This is the mean gap between probability and frequency in 15 equal bins. It covers each row's
  /// likeliest class or, for multi-label, every label.
  double calibration_error = 0;
  std::vector<ReliabilityBin> reliability;  ///< Empty bins are left out.
  CalibrationCheck calibration;
  /// The model's classes come first, and then `unseen_classes`.
  std::vector<ClassScores> per_class;

  // These scores apply when each row has one class.
  double baseline_accuracy = 0;  ///< The baseline always predicts the commonest class.
  /// For a model with costs, these are its mean cost and that of the cheapest fixed answer, over
  /// the rows of classes that it knows.
  std::optional<double> mean_cost;
  std::optional<double> baseline_cost;
  double balanced_accuracy = 0;
  /// The keys are those of k = 2, 3, 5 and 10 that are less than the number of classes.
  std::map<std::size_t, double> top_k_accuracy;
  /// [true class][predicted class], in the order of `per_class`.
  std::vector<std::vector<std::size_t>> confusion;
  /// Training never saw these classes, so their rows count as wrong.
  std::vector<std::string> unseen_classes;

  // These scores apply to multi-label models.
  double micro_f1 = 0;
  double baseline_micro_f1 = 0;  ///< The baseline always predicts every label.
  double mean_average_precision = 0;
  double hamming_loss = 0;

  [[nodiscard]] std::string to_text() const;
  [[nodiscard]] std::string to_json() const;
};

struct EvaluateOptions {
  std::vector<std::string> target;  ///< Set this and the separator if they differ from training's.
  std::optional<std::string> label_separator;
  ReadOptions read;
  std::size_t threads = 0;
  OnNote on_warning;  ///< Receives counts of unseen categories and unreadable cells.
};

/// Files are read in chunks, so they need not fit in memory.
Evaluation evaluate(const Model& model, const Data& data, const EvaluateOptions& options = {});

}  // namespace polytome
