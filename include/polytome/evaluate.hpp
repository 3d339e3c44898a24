#pragma once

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

/// The forecasts whose probability fell in one of 15 equal bins.
struct ReliabilityBin {
  std::size_t count = 0;
  double probability = 0;  ///< Their mean,
  double frequency = 0;    ///< and the share of them that came true.
};

struct ClassScores {
  std::string name;
  std::size_t support = 0;    ///< The rows that truly have this class.
  std::size_t predicted = 0;  ///< The rows for which it is the answer.
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  /// Against the rest; none for a class that the model lacks.
  std::optional<double> average_precision;
  std::optional<double> roc_auc;  ///< None also where the rows are all of this class, or none are.
  /// The precision-recall curve, at each 2% of recall.
  std::vector<CurvePoint> curve;
};

/// Scores on labelled rows, by scikit-learn's definitions. Every row counts once.
struct Evaluation {
  Task task = Task::multiclass;
  std::size_t rows = 0;
  std::size_t unlabelled_rows = 0;  ///< Left out of every score.
  double accuracy = 0;              ///< For multi-label: the rows with every label right.
  double log_loss = 0;              ///< Over rows of known classes; for multi-label, per label.
  double macro_f1 = 0;
  /// The mean over the classes that have one or, for a binary model, the second class's. NaN if
  /// none has.
  double roc_auc = 0;
  double average_precision = 0;
  /// The squared errors of the probabilities: summed over the classes, but per label for
  /// multi-label, and of the second class for a binary model.
  double brier_score = 0;
  /// The mean gap between probability and frequency in 15 equal bins: of each row's likeliest
  /// class, or of every label.
  double calibration_error = 0;
  std::vector<ReliabilityBin> reliability;  ///< Those of the bins that are not empty.
  /// The model's classes, then `unseen_classes`.
  std::vector<ClassScores> per_class;

  // One class per row.
  double baseline_accuracy = 0;  ///< Of always answering the commonest class.
  double balanced_accuracy = 0;
  /// The share of rows whose class is among the k likeliest, for 2, 3, 5 and 10 if fewer than all.
  std::map<std::size_t, double> top_k_accuracy;
  /// [true class][predicted class], in the order of `per_class`.
  std::vector<std::vector<std::size_t>> confusion;
  /// Classes that training never saw. Their rows count as wrong.
  std::vector<std::string> unseen_classes;

  // Multi-label.
  double micro_f1 = 0;
  double baseline_micro_f1 = 0;  ///< Of always answering every label.
  double mean_average_precision = 0;
  double hamming_loss = 0;

  [[nodiscard]] std::string to_text() const;
  [[nodiscard]] std::string to_json() const;
};

struct EvaluateOptions {
  std::vector<std::string> target;  ///< The label columns, where they differ from training's.
  std::optional<std::string> label_separator;  ///< The same.
  ReadOptions read;
  std::size_t threads = 0;
  OnNote on_warning;  ///< Receives counts of unseen categories and unreadable cells.
};

/// Files are read in chunks, so they need not fit in memory.
Evaluation evaluate(const Model& model, const Data& data, const EvaluateOptions& options = {});

}  // namespace polytome
