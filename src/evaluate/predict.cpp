// This file writes predictions as CSV or JSON Lines.
#include "polytome/predict.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/csv_cell.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "evaluate/column_swap.hpp"
#include "model/chunk_predictor.hpp"
#include "model/json.hpp"

namespace polytome {
namespace {

using Format = PredictOptions::Format;

/// Formats the output rows of one run.
class RowWriter {
 public:
  struct Scratch {
    std::vector<std::size_t> ranking;
    std::optional<ColumnSwap> swap;
    Reasons reasons;
    std::string text;
  };

  RowWriter(const Model& model, const Header& header, std::span<const std::size_t> kept,
            const PredictOptions& options)
      : model_(model),
        options_(options),
        kept_(kept.size()),
        top_(std::min(options.top, model.classes().size())),
        reasons_(std::min(options.explain, model.feature_count())),
        // A binary model's one logit is the second class's.
        first_class_(options.logits && top_ == 0 && model.task() == Task::binary ? 1 : 0) {
    if (top_ > 0 && options.logits) fail<UsageError>("`top` and `logits` do not go together");
    for (const std::size_t column : kept) names_.push_back(header.columns[column]);
    names_.emplace_back("prediction");
    for (std::size_t rank = 1; rank <= top_; ++rank) {
      names_.push_back(fmt::format("class_{}", rank));
      names_.push_back(fmt::format("probability_{}", rank));
    }
    for (std::size_t j = first_class_; top_ == 0 && j < model.classes().size(); ++j) {
      names_.push_back((options.logits ? "logit_" : "p_") + model.classes()[j]);
    }
    if (options.per_class && !options.coverage)
      fail<UsageError>("`per_class` applies only with `coverage`");
    if (options.coverage) {
      thresholds_ = set_thresholds(model, *options.coverage, options.per_class);
      names_.insert(names_.end(), {"prediction_set", "set_size"});
    }
    for (std::size_t rank = 1; rank <= reasons_; ++rank) {
      names_.push_back(fmt::format("reason_{}", rank));
      names_.push_back(fmt::format("effect_{}", rank));
    }
    std::set<std::string_view> seen;
    for (const std::string& name : names_) {
      if (!seen.insert(name).second) {
        fail("`keep` names {}, which is also an output column; rename it", quote(name));
      }
      const bool first = leads_.empty();
      leads_.push_back(csv() ? (first ? "" : ",") : (first ? "{" : ",") + cell(name) + ':');
    }
    for (const std::string& name : model.classes()) class_cells_.push_back(cell(name));
  }

  [[nodiscard]] std::string header_line() const {
    std::string line;
    for (std::size_t i = 0; csv() && i < names_.size(); ++i) line += leads_[i] + cell(names_[i]);
    return csv() ? line + '\n' : line;
  }

  /// Returns the classes that are in every prediction set.
  [[nodiscard]] std::vector<std::string> unbounded_classes() const {
    std::vector<std::string> names;
    for (std::size_t j = 0; j < thresholds_.size(); ++j) {
      if (thresholds_[j] == 0) names.push_back(model_.classes()[j]);
    }
    return names;
  }

  void write(const Chunk& chunk, const CellSource& source, const Predictions& predictions,
             Scratch& scratch) const {
    if (reasons_ > 0) {
      if (!scratch.swap) scratch.swap.emplace(model_, Wanted{.logits = true});
      explain_cells(model_, *scratch.swap, chunk, source, reasons_, scratch.reasons);
    }
    const std::size_t width = model_.classes().size() - first_class_;
    const std::size_t decisions = model_.task() == Task::multilabel ? width : 1;
    const std::span<const float> all =
        options_.logits ? predictions.logits : predictions.probabilities;
    std::string& out = scratch.text;
    out.clear();
    for (std::size_t r = 0; r < chunk.rows; ++r) {
      const std::string* lead = leads_.data();
      for (std::size_t k = kept_; k > 0; --k)
        append_kept(chunk.text(r, chunk.text_slots - k), out += *lead++);
      append_prediction(&predictions.decisions[r * decisions], out += *lead++);
      const auto scores = all.subspan(r * width, width);
      if (top_ == 0) {
        for (const float score : scores) append_number(score, out += *lead++);
      } else {
        for (const std::size_t j : rank(scores, scratch.ranking)) {
          out.append(*lead++).append(class_cells_[j]);
          append_number(scores[j], out += *lead++);
        }
      }
      if (!thresholds_.empty()) {
        const float* probabilities = &predictions.probabilities[r * thresholds_.size()];
        const std::size_t size = append_classes(
            [&](std::size_t j) { return probabilities[j] >= thresholds_[j]; }, out += *lead++);
        out.append(*lead++).append(std::to_string(size));
      }
      for (std::size_t i = r * reasons_; i < (r + 1) * reasons_; ++i) {
        const std::int32_t feature = scratch.reasons.features[i];
        append_kept(feature < 0 ? "" : feature_name(model_.parts().schema, feature),
                    out += *lead++);
        append_number(scratch.reasons.effects[i], out += *lead++);
      }
      out += csv() ? "\n" : "}\n";
    }
  }

 private:
  [[nodiscard]] bool csv() const { return options_.format == Format::csv; }

  [[nodiscard]] std::string cell(std::string_view text) const {
    if (!csv()) return Json(text).dump();
    std::string out;
    append_csv(text, out);
    return out;
  }

  static void append_number(float value, std::string& out) {
    std::array<char, 32> digits;
    out.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
  }

  void append_kept(std::string_view text, std::string& out) const {
    if (csv()) return append_csv(text, out);
    out += cell(text);
  }

  void append_prediction(const std::int32_t* decisions, std::string& out) const {
    if (model_.task() != Task::multilabel) {
      out += class_cells_[*decisions];
      return;
    }
    append_classes([&](std::size_t j) { return decisions[j] != 0; }, out);
  }

  /// Appends the chosen classes as one cell, and returns their number.
  template <class IsChosen>
  std::size_t append_classes(const IsChosen& is_chosen, std::string& out) const {
    std::vector<std::string_view> labels;
    for (std::size_t j = 0; j < class_cells_.size(); ++j) {
      if (is_chosen(j)) labels.emplace_back(model_.classes()[j]);
    }
    out += cell(fmt::format("{}", fmt::join(labels, ";")));
    return labels.size();
  }

  std::span<const std::size_t> rank(std::span<const float> scores,
                                    std::vector<std::size_t>& order) const {
    order.resize(scores.size());
    std::ranges::iota(order, 0);
    std::ranges::partial_sort(order, order.begin() + static_cast<std::ptrdiff_t>(top_), {},
                              [&](std::size_t j) { return std::pair(-scores[j], j); });
    return std::span(order).first(top_);
  }

  const Model& model_;
  const PredictOptions& options_;
  std::size_t kept_;  // The kept columns are this many text slots at the end of a chunk.
  std::size_t top_;
  std::size_t reasons_;
  std::size_t first_class_;
  std::vector<float> thresholds_;
  std::vector<std::string> names_;
  std::vector<std::string> leads_;  // Each value in a row follows its separator or JSON key.
  std::vector<std::string> class_cells_;
};

}  // namespace

std::size_t predict_file(const Model& model, const std::filesystem::path& data,
                         const std::function<void(std::string_view)>& write,
                         const PredictOptions& options) {
  return predict_files(model, {&data, 1}, write, options);
}

std::size_t predict_files(const Model& model, std::span<const std::filesystem::path> paths,
                          const std::function<void(std::string_view)>& write,
                          const PredictOptions& options) {
  const Notes notes{.on_warning = options.on_warning};
  const auto reader = open_for_model(paths, model.parts(), options.read, model.device());
  const Header& header = reader->header();
  std::vector<std::size_t> kept = find_columns(header, options.keep);
  if (const auto column = header.picture_column; column && !std::ranges::contains(kept, *column))
    kept.insert(kept.begin(), *column);
  ChunkPredictor predictor(model, *reader, match_features(header, model.parts(), kept, notes),
                           options.read, options.threads);
  predictor.selection().texts.append_range(kept);
  const RowWriter writer(model, header, kept, options);
  if (const auto classes = writer.unbounded_classes(); !classes.empty()) {
    notes.warn(
        "Too few rows were held out to rule out {} at this `coverage`, so every set has them",
        quote_some(classes));
  }
  std::vector<RowWriter::Scratch> scratch(predictor.workers());
  std::size_t rows = 0;
  predictor.run(
      {.logits = options.logits,
       .probabilities = !options.logits || options.coverage,
       .decisions = true},
      [&](const Chunk& chunk, const Predictions& predictions, std::size_t worker) {
        writer.write(chunk, predictor.features().source(), predictions, scratch[worker]);
      },
      [&](const Chunk& chunk, const Predictions& /*predictions*/, std::size_t worker) {
        if (rows == 0) write(writer.header_line());
        write(scratch[worker].text);
        rows += chunk.rows;
      },
      notes);
  if (rows == 0) write(writer.header_line());
  return rows;
}

}  // namespace polytome
