#include "load/gathered_targets.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/numbers.hpp"

namespace polytome {
namespace {

std::vector<std::string> missing_labels(const Options& options, const ModelParts* model) {
  return model != nullptr && options.missing_label.empty() ? model->schema.missing_labels
                                                           : options.missing_label;
}

/// Warns where some classes look like lists of the others.
void suspect_lists(const std::vector<std::string>& classes, const Notes& notes) {
  for (const std::string& name : classes) {
    const std::size_t at = name.find_first_of(";,|");
    if (at == std::string::npos || !std::ranges::binary_search(classes, name.substr(0, at)))
      continue;
    notes.warn("The label {} is taken as one class; if it lists several, give `label_separator` {}",
               quote(name), quote(name.substr(at, 1)));
    return;
  }
}

}  // namespace

std::optional<std::string> label_separator(const Header& header, const ModelParts* model,
                                           const std::optional<std::string>& given, bool renamed) {
  if (given && given->empty()) fail<UsageError>("`label_separator` must not be empty");
  if (model != nullptr && model->task != Task::multilabel) {
    if (given) fail<UsageError>("`label_separator` applies only to a multi-label model");
    return std::nullopt;
  }
  if (given || header.sparse) return given.value_or(",");
  return model != nullptr && !renamed ? model->schema.label_separator : std::nullopt;
}

GatheredTargets::GatheredTargets(const Header& header, const Columns& columns, Selection& selection,
                                 const Options& options, const ModelParts* model)
    : header_(header),
      columns_(columns),
      options_(options),
      model_(model),
      parser_(header, columns, selection,
              model != nullptr ? model->classes : std::vector<std::string>(),
              missing_labels(options, model)),
      separator_(label_separator(header, model, options.label_separator, false)) {
  if (columns.targets.size() > limits::classes) {
    fail("{} has more than {} target columns", header.source, with_commas(limits::classes));
  }
  if (separator_ && columns.targets.size() > 1) {
    fail<UsageError>("`label_separator` needs one `target` column, not {}", columns.targets.size());
  }
}

void GatheredTargets::add(const Chunk& chunk, Examples& examples) {
  const std::size_t targets = columns_.targets.size();
  if (separator_) {
    parser_.lists(chunk, *separator_, lists_);
  } else if (model_ != nullptr ? model_->task == Task::multilabel : targets > 1) {
    parser_.indicators(chunk, examples.owned_targets.extend(chunk.rows * targets));
  } else {
    parser_.labels(chunk, examples.labels.extend(chunk.rows));
  }
  if (columns_.weight) parser_.weights(chunk, examples.owned_weights.extend(chunk.rows));
}

void GatheredTargets::finish(Examples& examples, const Notes& notes) {
  examples.schema.missing_labels = options_.missing_label;
  if (separator_) finish_lists(examples, notes);
  examples.targets = examples.owned_targets.span();
  examples.weights = examples.owned_weights.span();
  if (model_ != nullptr) {
    examples.task = model_->task;
    examples.classes = separator_ ? model_->classes : parser_.names();
  } else if (examples.targets.empty()) {
    finish_labels(examples, notes);
  } else {
    examples.task = Task::multilabel;
    if (!separator_) examples.classes = examples.schema.target_names;
  }
}

void GatheredTargets::finish_lists(Examples& examples, const Notes& notes) {
  const auto starts = lists_.starts.span();
  const auto lists_several = [](std::int64_t start, std::int64_t next) { return next > start + 1; };
  if (model_ == nullptr && !options_.label_separator &&
      std::ranges::adjacent_find(starts, lists_several) == starts.end()) {
    for (std::size_t r = 0; r < examples.rows(); ++r) {  // LIBSVM gave one class per row.
      *examples.labels.extend(1) = starts[r + 1] > starts[r] ? lists_.indices[starts[r]] : no_label;
    }
    return;
  }
  if (model_ == nullptr) {
    SortedClasses classes = sort_into_classes(parser_.names());
    for (std::int32_t& label : lists_.indices.span()) label = classes.of_spelling[label];
    examples.classes = std::move(classes.names);
    examples.schema.label_separator = separator_;
    if (examples.classes.empty()) fail("{} has no label in any row", header_.source);
  }
  const std::size_t labels = (model_ != nullptr ? model_->classes : examples.classes).size();
  if (model_ != nullptr && parser_.names().size() > labels) {
    notes.warn("{} has labels that training lacks, which are left out: {}", header_.source,
               quote_some(std::span(parser_.names()).subspan(labels)));
  }
  spread_lists(lists_.view(labels), labels,
               examples.owned_targets.extend(examples.rows() * labels));
}

/// Replaces each row's index into the label spellings by its index into the sorted classes.
void GatheredTargets::finish_labels(Examples& examples, const Notes& notes) const {
  const std::vector<std::string>& spellings = parser_.names();
  SortedClasses classes = sort_into_classes(spellings);
  for (std::int32_t& label : examples.labels.span()) {
    if (label != no_label) label = classes.of_spelling[label];
  }
  for (std::size_t i = 0; i < spellings.size(); ++i) {
    const std::string& name = classes.names[classes.of_spelling[i]];
    if (spellings[i] == name) continue;
    notes.tell("Labels that are the same number, such as {} and {}, are one class", quote(name),
               quote(spellings[i]));
    break;
  }
  for (const std::string& name : classes.names) {
    if (!is_missing(name)) continue;
    notes.warn("The label {0} is taken as a class; if it means no label, give `missing_label` {0}",
               quote(name));
  }
  if (const auto pair = find_lookalikes(classes.names)) {
    notes.warn("The labels {} stay different classes", *pair);
  }
  suspect_lists(classes.names, notes);
  examples.classes = std::move(classes.names);
  examples.task = examples.classes.size() == 2 ? Task::binary : Task::multiclass;
}

}  // namespace polytome
