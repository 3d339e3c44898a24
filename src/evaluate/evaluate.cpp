#include "polytome/evaluate.hpp"

#include "evaluate/metrics.hpp"

namespace polytome {

Evaluation evaluate(const Model& model, const Data& data, const EvaluateOptions& options) {
  Metrics metrics(model);
  return metrics.finish(score_rows(model, data, options, metrics.wanted(),
                                   [&](const ScoredRows& rows) { metrics.add(rows); }));
}

}  // namespace polytome
