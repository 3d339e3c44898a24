// Every score is computed from labelled rows paired with a model's predictions for them.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "encode/transformer.hpp"
#include "load/truth.hpp"
#include "polytome/evaluate.hpp"
#include "polytome/predict.hpp"
#include "readers/reader.hpp"

namespace polytome {

/// Borrows some consecutive rows, with their predictions and true labels.
struct ScoredRows {
  const Cells& cells;
  CellSource source;
  const Predictions& predictions;
  Truth truth;
  const Reader* reader = nullptr;  // A matrix has no reader.
  std::size_t first = 0;           // This many rows came before these.
};

struct ScoredData {
  std::string source;
  std::vector<std::string> classes;  // The model's classes come first, then any that it lacks.
};

/// Streams the data through the model. Calls to `visit` come in order, and never overlap.
ScoredData score_rows(const Model& model, const Data& data, const EvaluateOptions& options,
                      Wanted wanted, const std::function<void(const ScoredRows&)>& visit);

}  // namespace polytome
