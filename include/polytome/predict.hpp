#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "polytome/model.hpp"

namespace polytome {

struct PredictOptions {
  enum class Format { csv, jsonl };

  Format format = Format::csv;
  bool logits = false;             ///< Write logits in place of probabilities.
  std::size_t top = 0;             ///< Write only this many of the likeliest classes; 0 writes all.
  std::vector<std::string> keep;   ///< Input columns to copy to the output.
  std::optional<double> coverage;  ///< Add each row's prediction set; see set_thresholds.
  bool per_class = false;
  std::size_t explain = 0;  ///< Add this many columns that weighed most, as `explain` finds them.
  ReadOptions read;
  std::size_t threads = 0;
  OnNote on_warning;  ///< Receives counts of unseen categories, unreadable cells and far-off rows.
};

/// Streams a file through the model and hands `write` the output in order, one line per row.
/// Calls to `write` never overlap, but may come from other threads. Returns the number of rows.
std::size_t predict_file(const Model& model, const std::filesystem::path& data,
                         const std::function<void(std::string_view)>& write,
                         const PredictOptions& options = {});

/// The same for several picture files or folders. A picture's line starts with its path.
std::size_t predict_files(const Model& model, std::span<const std::filesystem::path> paths,
                          const std::function<void(std::string_view)>& write,
                          const PredictOptions& options = {});

/// For conformal prediction sets: a row's set is the classes whose probability reaches their
/// threshold. It then holds the true class of a share `coverage` of rows like the training rows or,
/// `per_class`, of each class's. For multi-label, it holds that share of the true labels.
std::vector<float> set_thresholds(const Model& model, double coverage, bool per_class = false);

/// The results that were wanted, shaped as in Outputs.
struct Predictions {
  std::size_t rows = 0;
  std::vector<float> logits;
  std::vector<float> probabilities;
  std::vector<float> log_probabilities;
  std::vector<std::int32_t> decisions;
  std::vector<float> activations;
};

struct Wanted {
  bool logits = false;
  bool probabilities = false;
  bool log_probabilities = false;
  bool decisions = false;
  std::optional<LayerIndex> activations;
};

/// A frame's columns are matched as a file's are.
Predictions predict_frame(const Model& model, const Frame& frame, Wanted wanted,
                          std::size_t threads = 0, const OnNote& on_warning = {});

}  // namespace polytome
