// Web pages. Each is one HTML file that needs no network.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "polytome/evaluate.hpp"

namespace polytome {

struct ReportOptions : EvaluateOptions {
  /// False leaves out all that shows single rows: mistakes, points, and notes that quote cells.
  bool rows = true;
  std::string model_name;  ///< For the title.
  /// The model was trained on this data, so the page leads with held-out scores and says why.
  bool is_training_data = false;
  std::vector<std::string> notes;  ///< To list with the report's own, such as training's warnings,
  std::vector<std::string> paths;  ///< and the paths that they may name. The page shows no folders.
};

/// How well the model does on labelled data, which is read once, in chunks.
std::string report_page(const Model& model, const Data& data, const ReportOptions& options = {});

/// Interactive lessons on softmax, and on a small network that is trained for them from this seed.
std::string lab_page(std::uint64_t seed = 0);

}  // namespace polytome
