#include "data/examples.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/labels.hpp"

namespace polytome {
namespace {

void check_weights(std::span<const float> weights, std::size_t rows) {
  if (!weights.empty() && weights.size() != rows) {
    fail("there are {} for {}", count_of(weights.size(), "weight"), count_of(rows, "row"));
  }
  for (std::size_t r = 0; r < weights.size(); ++r) {
    if (!(weights[r] >= 0 && weights[r] <= limits::magnitude)) {
      fail("the weight of row {} is {}; weights are finite numbers, 0 or more", r, weights[r]);
    }
  }
}

void take_groups_and_times(const Arrays& arrays, Examples& examples) {
  for (const auto& [count, noun] :
       {std::pair(arrays.groups.size(), "group"), {arrays.times.size(), "time"}}) {
    if (count > 0 && count != examples.rows()) {
      fail("there are {} for {}", count_of(count, noun), count_of(examples.rows(), "row"));
    }
  }
  for (std::size_t r = 0; r < arrays.times.size(); ++r) {
    if (!std::isfinite(arrays.times[r]))
      fail("the time of row {} is missing; every row needs one", r);
  }
  examples.groups.assign(arrays.groups.begin(), arrays.groups.end());
  examples.times.assign(arrays.times.begin(), arrays.times.end());
}

void take_labels(const Arrays& arrays, const ModelParts* model, Examples& examples) {
  if (arrays.labels.size() != examples.rows()) {
    fail("there are {} for {}", count_of(arrays.labels.size(), "label"),
         count_of(examples.rows(), "row"));
  }
  std::vector<std::string> names = arrays.classes;
  std::vector<std::int32_t> values;  // These are the classes' values, if they have no names.
  if (names.empty()) {
    const std::set<std::int32_t> distinct(arrays.labels.begin(), arrays.labels.end());
    values.assign(distinct.begin(), distinct.end());
    for (const std::int32_t value : values) names.push_back(std::to_string(value));
  }
  LabelIndex index(model != nullptr ? model->classes : names);
  std::vector<std::int32_t> class_of_name(names.size());
  std::ranges::transform(names, class_of_name.begin(), std::ref(index));

  examples.labels.resize(arrays.labels.size());
  for (std::size_t r = 0; r < arrays.labels.size(); ++r) {
    const std::int32_t label = arrays.labels[r];
    const auto name = static_cast<std::size_t>(
        values.empty() ? label : std::ranges::lower_bound(values, label) - values.begin());
    if (name >= names.size()) {
      fail("the label of row {} is {}, but the classes run from 0 to {}", r, label,
           names.size() - 1);
    }
    examples.labels[r] = class_of_name[name];
  }
  examples.classes = index.names();
  examples.task = examples.classes.size() == 2 ? Task::binary : Task::multiclass;
  if (model != nullptr && model->task == Task::multilabel) {
    fail("a multi-label model needs a 0 or 1 for each label, not one class per row");
  }
}

void take_fractions(const Arrays& arrays, const ModelParts* model, Examples& examples) {
  const bool independent = !arrays.indicators.empty();
  examples.targets = independent ? arrays.indicators : arrays.distributions;
  examples.task = independent ? Task::multilabel : Task::multiclass;
  const std::size_t width = examples.targets.size() / examples.rows();
  if (width * examples.rows() != examples.targets.size()) {
    fail("{} do not divide into {}", count_of(examples.targets.size(), "target value"),
         count_of(examples.rows(), "row"));
  }
  for (std::size_t i = 0; i < examples.targets.size(); ++i) {
    const float target = examples.targets[i];
    if (!(target >= 0 && target <= 1) && !(independent && std::isnan(target))) {
      fail("the target at row {}, column {} is {}; targets lie between 0 and 1", i / width,
           i % width, target);
    }
  }
  examples.classes = model != nullptr ? model->classes : arrays.classes;
  if (examples.classes.empty()) {
    for (std::size_t j = 0; j < width; ++j) examples.classes.push_back(std::to_string(j));
  }
  if (model != nullptr) {
    if (independent == (model->task == Task::multiclass)) {
      fail("the model has {} outputs, which these targets do not suit",
           independent ? "softmax" : "sigmoid");
    }
    examples.task = model->task;
  }
  if (width != examples.outputs()) {
    fail("the targets have {}, but there should be {}", count_of(width, "column"),
         examples.outputs());
  }
}

}  // namespace

std::int32_t Examples::class_of(std::size_t row) const {
  if (targets.empty()) return labels[row];
  if (task == Task::binary) return targets[row] > 0.5F ? 1 : 0;
  const auto distribution = targets.subspan(row * outputs(), outputs());
  return static_cast<std::int32_t>(std::ranges::max_element(distribution) - distribution.begin());
}

bool Examples::is_labelled(std::size_t row) const {
  if (targets.empty()) return labels[row] != no_label;
  return !std::ranges::all_of(targets.subspan(row * outputs(), outputs()),
                              [](float target) { return std::isnan(target); });
}

void take_matrix(const Arrays& arrays, const ModelParts* model, Examples& examples) {
  const bool sparse = is_given(arrays.sparse);
  const std::size_t rows = sparse ? arrays.sparse.rows : arrays.features.rows;
  const std::size_t columns = sparse ? arrays.sparse.columns : arrays.features.columns;
  if (rows == 0 || columns == 0) {
    fail("the features are empty: {} by {}", count_of(rows, "row"), count_of(columns, "column"));
  }
  if (rows > limits::rows || (!sparse && columns > limits::columns)) {
    fail("the features exceed the limit of {} rows by {} columns", with_commas(limits::rows),
         with_commas(limits::columns));
  }
  if (sparse) check_sparse(arrays.sparse);
  const auto& names = arrays.feature_names;
  if (!names.empty() && names.size() != columns) {
    fail("there are {} for {}", count_of(names.size(), "feature name"),
         count_of(columns, "column"));
  }
  examples.schema = {.shape = {columns}, .feature_names = names};
  Table& table = examples.table;
  table.source = "the data";
  table.rows = rows;
  table.numbers = arrays.features;
  table.sparse = arrays.sparse;
  if (model == nullptr) return;
  require_matrix_fits(*model, columns);
  if (!names.empty() && model->schema.has_names() && names != model->schema.feature_names) {
    fail("the features are named {}, but the model reads {}", quote_some(names),
         quote_some(model->schema.feature_names));
  }
}

void require_matrix_fits(const ModelParts& model, std::size_t columns) {
  if (model.encoder.image) fail("the model reads pictures, not a matrix");
  if (std::ranges::any_of(model.encoder.columns, is_textual, &ColumnEncoding::type)) {
    fail("the model reads categories, dates or text, so it needs a frame or a file, not a matrix");
  }
  if (columns != model.schema.feature_count()) {
    fail("the rows have {}, but the model reads {}", count_of(columns, "feature"),
         model.schema.feature_count());
  }
}

void unfold_copies(std::size_t copies, Examples& examples) {
  if (copies == 1) return;
  const auto repeated = [&]<class T>(std::span<T> values) {
    Buffer<std::remove_const_t<T>> all;
    const std::size_t width = values.size() / examples.rows();
    for (std::size_t row = 0; row < examples.rows() * copies; ++row)
      all.append(values.subspan(row / copies * width, width));
    return all;
  };
  const auto repeat = [&](auto& vector) {
    const auto all = repeated(std::span(vector));
    vector.assign(all.data(), all.data() + all.size());
  };
  examples.labels = repeated(examples.labels.span());
  examples.targets = (examples.owned_targets = repeated(examples.targets)).span();
  examples.weights = (examples.owned_weights = repeated(examples.weights)).span();
  repeat(examples.groups);
  repeat(examples.times);
  examples.copies = copies;
  examples.table.numbers.rows = examples.table.rows *= copies;
  examples.table.numbers.columns /= copies;
}

void take_targets(const Arrays& arrays, const ModelParts* model, Examples& examples) {
  check_weights(arrays.weights, examples.rows());
  const bool has_labels = !arrays.labels.empty();
  const std::size_t kinds = (has_labels ? 1 : 0) + (arrays.distributions.empty() ? 0 : 1) +
                            (arrays.indicators.empty() ? 0 : 1);
  if (kinds != 1) fail<UsageError>("give exactly one of labels, distributions and indicators");

  examples.weights = arrays.weights;
  take_groups_and_times(arrays, examples);
  (has_labels ? take_labels : take_fractions)(arrays, model, examples);
  if (examples.classes.size() > limits::classes) {
    fail("there are {} classes; the limit is {}", with_commas(examples.classes.size()),
         with_commas(limits::classes));
  }
  if (model != nullptr) examples.task = model->task;
}

}  // namespace polytome
