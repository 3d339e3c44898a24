// Each of these web pages is one HTML file that needs no network.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "polytome/evaluate.hpp"

namespace polytome {

struct ReportOptions : EvaluateOptions {
  /// If false, the page shows no single row: no mistakes, points, or notes that quote cells.
  bool rows = true;
  std::string model_name;  ///< The title shows this name.
  /// The model was trained on this data, so the page leads with held-out scores and says why.
  bool is_training_data = false;
  std::vector<std::string> notes;  ///< The report lists these too, such as training's warnings.
  std::vector<std::string> paths;  ///< The notes may name these paths. The page shows no folders.
};

/// Returns a page on how well the model does on labelled data, which is read once, in chunks.
std::string report_page(const Model& model, const Data& data, const ReportOptions& options = {});

/// Returns interactive lessons on softmax and on a small network, which is trained from `seed`.
std::string lab_page(std::uint64_t seed = 0);

}  // namespace polytome
