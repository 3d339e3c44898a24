#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "polytome/model.hpp"

namespace polytome {

struct PredictOptions {
  enum class Format { csv, jsonl };

  Format format = Format::csv;
  bool logits = false;            ///< Write logits in place of probabilities.
  std::size_t top = 0;            ///< Write only this many of the likeliest classes; 0 writes all.
  std::vector<std::string> keep;  ///< Input columns to copy to the output.
  std::size_t threads = 0;
};

/// Streams a file through the model and hands `write` the output in order, one line per row.
/// Calls to `write` never overlap, but may come from other threads. Returns the number of rows.
std::size_t predict_file(const Model& model, const std::filesystem::path& data,
                         const std::function<void(std::string_view)>& write,
                         const PredictOptions& options = {});

}  // namespace polytome
