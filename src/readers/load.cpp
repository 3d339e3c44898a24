#include "readers/load.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/targets.hpp"
#include "readers/reader.hpp"

namespace polytome {
namespace {

/// For each column whose first values lie close together and far from zero, such as timestamps: one
/// of those values. Otherwise 0. Only the first rows count, so that chunking changes no bit.
std::vector<double> choose_origin(const double* values, std::size_t rows, std::size_t columns) {
  std::vector<double> origin(columns);
  for (std::size_t j = 0; j < columns; ++j) {
    double spread = 0;
    for (std::size_t r = 1; r < std::min(rows, least_chunk_rows); ++r) {
      spread = std::max(spread, std::abs(values[r * columns + j] - values[j]));
    }
    if (spread < std::abs(values[j]) / 16) origin[j] = values[j];
  }
  return origin;
}

void append_features(const Matrix& numbers, Examples& examples) {
  const std::size_t count = numbers.rows * numbers.columns;
  Matrix& all = examples.features;
  if (const auto* const* bytes = std::get_if<const std::uint8_t*>(&numbers.values)) {
    std::copy_n(*bytes, count, examples.byte_features.extend(count));
    all.values = examples.byte_features.data();
  } else {
    const double* values = std::get<const double*>(numbers.values);
    if (all.rows == 0) examples.origin = choose_origin(values, numbers.rows, numbers.columns);
    float* out = examples.float_features.extend(count);
    for (std::size_t r = 0; r < numbers.rows; ++r) {
      for (const double origin : examples.origin) *out++ = static_cast<float>(*values++ - origin);
    }
    all.values = examples.float_features.data();
  }
  all.rows += numbers.rows;
  all.columns = numbers.columns;
  if (all.rows > limits::rows) {
    fail("{} has more than {} rows", examples.source, with_commas(limits::rows));
  }
}

/// Replaces the numbers of spellings by sorted classes.
void settle_classes(const std::vector<std::string>& spellings, Examples& examples,
                    const Notes& note) {
  SortedClasses classes = sort_into_classes(spellings);
  std::size_t labelled = 0;
  for (std::int32_t& label : examples.labels.span()) {
    if (label == no_label) continue;
    label = classes.of_spelling[label];
    ++labelled;
  }
  const std::size_t count = classes.names.size();
  const bool all_differ = count == labelled && count > (classes.has_fractions ? 2 : 20);
  if (all_differ || (classes.has_fractions && count > 20 && 2 * count > labelled)) {
    fail(
        "{}: the target {} has {} different values in {}, so it holds measurements or "
        "identifiers, not classes; choose another with `target`",
        examples.source, quote(examples.schema.target_names[0]), with_commas(count),
        count_of(labelled, "row"));
  }
  for (std::size_t i = 0; i < spellings.size(); ++i) {
    const std::string& name = classes.names[classes.of_spelling[i]];
    if (spellings[i] == name) continue;
    note(fmt::format("Labels that are the same number, such as {} and {}, are one class",
                     quote(name), quote(spellings[i])));
    break;
  }
  if (std::ranges::count(spellings, "NA") > 0) {
    note("The label 'NA' is taken as a class; leave a cell blank where the label is missing");
  }
  examples.classes = std::move(classes.names);
  examples.task = count == 2 ? Task::binary : Task::multiclass;
}

Examples load_file(const std::filesystem::path& path, const Options& options,
                   const ModelParts* model, Team& team, const Notes& note) {
  const auto reader = open_reader(path);
  const Header& header = reader->header();
  const Columns columns = model != nullptr
                              ? match_columns(header, *model, options.target, options.weight)
                              : choose_columns(header, options.target, options.weight, note);
  const bool multilabel =
      model != nullptr ? model->task == Task::multilabel : columns.targets.size() > 1;
  if (columns.targets.size() > limits::classes) {
    fail("{} has more than {} target columns", header.source, with_commas(limits::classes));
  }
  Examples examples{.source = header.source, .schema = schema_of(header, columns)};
  TargetParser parser(header, columns,
                      model != nullptr ? model->classes : std::vector<std::string>());
  read_chunks(*reader, columns.selection(), team, {}, [&](const Chunk& chunk, std::size_t) {
    append_features(chunk.numbers, examples);
    if (multilabel) {
      parser.indicators(chunk, examples.owned_targets.extend(chunk.rows * columns.targets.size()));
    } else {
      parser.labels(chunk, examples.labels.extend(chunk.rows));
    }
    if (columns.weight) parser.weights(chunk, examples.owned_weights.extend(chunk.rows));
  });
  if (examples.features.rows == 0) fail("{} has a header but no rows", header.source);
  examples.targets = examples.owned_targets.span();
  examples.weights = examples.owned_weights.span();

  if (model != nullptr) {
    examples.task = model->task;
    examples.classes = parser.names();
  } else if (multilabel) {
    examples.task = Task::multilabel;
    examples.classes = examples.schema.target_names;
  } else {
    settle_classes(parser.names(), examples, note);
  }
  return examples;
}

}  // namespace

Examples load_examples(const Data& data, const Options& options, const ModelParts* model,
                       Team& team, const Notes& note) {
  if (const auto* path = std::get_if<std::filesystem::path>(&data)) {
    return load_file(*path, options, model, team, note);
  }
  return examples_of(std::get<Arrays>(data), model);
}

}  // namespace polytome
