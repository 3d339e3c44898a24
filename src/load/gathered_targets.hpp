#pragma once

#include "data/examples.hpp"
#include "load/targets.hpp"

namespace polytome {

/// Returns the separator if the target is a column of label lists, and otherwise nothing.
std::optional<std::string> label_separator(const Header& header, const ModelParts* model,
                                           const std::optional<std::string>& given, bool renamed);

/// Collects a whole file's targets and weights, and finds its classes unless a model has them.
class GatheredTargets {
 public:
  GatheredTargets(const Header& header, const Columns& columns, Selection& selection,
                  const Options& options, const ModelParts* model);

  void add(const Chunk& chunk, Examples& examples);
  void finish(Examples& examples, const Notes& notes);

 private:
  void finish_lists(Examples& examples, const Notes& notes);
  void finish_labels(Examples& examples, const Notes& notes) const;

  const Header& header_;
  const Columns& columns_;
  const Options& options_;
  const ModelParts* model_;
  TargetParser parser_;
  std::optional<std::string> separator_;
  SparseRows lists_;
};

}  // namespace polytome
