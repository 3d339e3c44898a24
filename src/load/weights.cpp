#include "load/weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "data/labels.hpp"

namespace polytome {
namespace {

std::vector<float> balanced_weights(const ClassTotals& totals) {
  const auto& [all, positive, negative] = totals;
  const std::size_t classes = positive.size();
  const bool multilabel = !negative.empty();
  const double mean_total = ratio(std::accumulate(positive.begin(), positive.end(), 0.0), classes);
  std::vector<float> weights;
  for (std::size_t j = 0; j < classes; ++j) {
    const double weight = ratio(multilabel ? negative[j] : mean_total, positive[j]);
    weights.push_back(weight > 0 ? static_cast<float>(weight) : 1);
  }
  return weights;
}

std::vector<float> class_weights(std::span<const std::string> option,
                                 const std::vector<std::string>& classes,
                                 const ClassTotals& totals) {
  if (option.size() == 1 && option[0] == "balanced") return balanced_weights(totals);
  std::vector<float> weights(classes.size(), 1);
  LabelIndex index(classes);
  for (const std::string_view entry : option) {
    const std::size_t sign = entry.rfind('=');
    const double weight =
        sign == std::string_view::npos ? -1 : parse_number(entry.substr(sign + 1)).value_or(-1);
    if (!(weight >= 0 && weight <= 1e8)) {
      fail<UsageError>(
          "`class_weight` takes 'balanced' alone, or CLASS=WEIGHT with a weight from "
          "0 to 1e8, not {}",
          quote(entry));
    }
    const auto j = static_cast<std::size_t>(index(entry.substr(0, sign)));
    if (j >= weights.size()) {
      fail("`class_weight` names {}, but the classes are {}", quote(entry.substr(0, sign)),
           quote_some(classes));
    }
    weights[j] = static_cast<float>(weight);
  }
  return weights;
}

}  // namespace

ClassTotals::ClassTotals(const Examples& examples, Rows rows)
    : ClassTotals(examples.classes.size(), examples.task) {
  for (const std::size_t row : rows) {
    const double weight = examples.weights.empty() ? 1 : examples.weights[row];
    const std::int32_t label = negative.empty() ? examples.class_of(row) : 0;
    negative.empty() ? add({.labels = {&label, 1}}, 0, weight)
                     : add({.indicators = examples.targets}, row, weight);
  }
}

void ClassTotals::add(const Truth& truth, std::size_t row, double weight) {
  all += weight;
  if (negative.empty()) positive[truth.labels[row]] += weight;
  for (std::size_t j = 0; j < negative.size(); ++j) {
    const double target = truth.indicators[row * negative.size() + j];
    if (std::isnan(target)) continue;
    positive[j] += weight * target;
    negative[j] += weight * (1 - target);
  }
}

ClassWeights::ClassWeights(const Options& options, const ModelParts& model,
                           const ClassTotals& totals) {
  if (options.class_weight.empty()) return;
  given = class_weights(options.class_weight, model.classes, totals);
  if (options.model == ModelKind::automatic) return;
  (model.task == Task::multilabel ? of_positives : of_rows) = given;
}

std::vector<float> row_weights(const Examples& examples, Rows rows,
                               std::span<const float> class_weights) {
  std::vector<float> weights(examples.weights.begin(), examples.weights.end());
  if (class_weights.empty()) return weights;
  weights.resize(examples.rows(), 1);
  for (const std::size_t row : rows) weights[row] *= class_weights[examples.class_of(row)];
  return weights;
}

double normalize(std::vector<float>& weights, Rows rows) {
  if (weights.empty()) return static_cast<double>(rows.size());
  double sum = 0;
  for (const std::size_t row : rows) sum += weights[row];
  const double factor = ratio(rows.size(), sum);
  for (const std::size_t row : rows) weights[row] = static_cast<float>(weights[row] * factor);
  return sum;
}

}  // namespace polytome
