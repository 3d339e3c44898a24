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
  std::vector<std::string> keep;   ///< Copy these input columns to the output.
  std::optional<double> coverage;  ///< Add each row's prediction set; see set_thresholds.
  bool per_class = false;
  std::size_t explain = 0;  ///< Add this many columns of largest effect, as `explain` finds them.
  ReadOptions read;
  std::size_t threads = 0;
  OnNote on_warning;  ///< Receives counts of unseen categories, unreadable cells and far-off rows.
};

/// Streams a file through the model and hands `write` the output in order, one line per row.
/// Calls to `write` never overlap, but may come from other threads. Returns the number of rows.
std::size_t predict_file(const Model& model, const std::filesystem::path& data,
                         const std::function<void(std::string_view)>& write,
                         const PredictOptions& options = {});

/// Predicts for several picture files or folders. A picture's line starts with its path.
std::size_t predict_files(const Model& model, std::span<const std::filesystem::path> paths,
                          const std::function<void(std::string_view)>& write,
                          const PredictOptions& options = {});

/// Returns conformal thresholds. A row's prediction set is the classes that reach theirs. It holds
/// the true class in a fraction `coverage` of rows like the training rows or, with `per_class`, of
/// each class's rows. For multi-label, it holds that fraction of the true labels.
std::vector<float> set_thresholds(const Model& model, double coverage, bool per_class = false);

/// Holds the requested results, shaped as in Outputs.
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

/// Predicts for a frame, whose columns are matched to the model's in the same way as a file's.
Predictions predict_frame(const Model& model, const Frame& frame, Wanted wanted,
                          std::size_t threads = 0, const OnNote& on_warning = {});

}  // namespace polytome
