#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "load/targets.hpp"

namespace polytome {

/// The true classes of some rows, in one of two forms.
struct Truth {
  /// Each row has a class index or no_label. Classes that the model lacks follow its own.
  std::span<const std::int32_t> labels;
  /// Multi-label targets are [rows][labels], where NaN is unknown.
  std::span<const float> indicators;

  /// Returns whether the row has one of the model's classes or, for multi-label, any known label.
  [[nodiscard]] bool is_known(std::size_t row, std::size_t classes) const {
    if (!labels.empty()) return static_cast<std::size_t>(labels[row]) < classes;
    return !std::ranges::all_of(indicators.subspan(row * classes, classes),
                                [](float target) { return std::isnan(target); });
  }
};

/// Reads the targets of a model's rows, a chunk at a time.
class TruthReader {
 public:
  /// Adds to the selection as TargetParser does. `missing_labels` defaults to the model's.
  TruthReader(const Header& header, const Columns& columns, Selection& selection,
              const ModelParts& model, std::optional<std::string> separator,
              const std::vector<std::string>& missing_labels = {})
      : model_(model),
        separator_(std::move(separator)),
        parser_(header, columns, selection, model.classes,
                missing_labels.empty() ? model.schema.missing_labels : missing_labels) {}

  /// The result is valid until the next call.
  Truth read(const Chunk& chunk) {
    if (model_.task != Task::multilabel) {
      labels_.resize(chunk.rows);
      parser_.labels(chunk, labels_.data());
      return {.labels = labels_};
    }
    const std::size_t classes = model_.classes.size();
    indicators_.resize(chunk.rows * classes);
    if (separator_) {
      lists_.clear();
      parser_.lists(chunk, *separator_, lists_);
      spread_lists(lists_.view(classes), classes, indicators_.data());
    } else {
      parser_.indicators(chunk, indicators_.data());
    }
    return {.indicators = indicators_};
  }

  [[nodiscard]] const TargetParser& parser() const { return parser_; }

 private:
  const ModelParts& model_;
  std::optional<std::string> separator_;
  TargetParser parser_;
  std::vector<std::int32_t> labels_;
  std::vector<float> indicators_;
  SparseRows lists_;
};

}  // namespace polytome
