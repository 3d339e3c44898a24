// This file formats an Evaluation as text and as JSON.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "evaluate/metrics.hpp"
#include "options/spelling.hpp"
#include "polytome/evaluate.hpp"

namespace polytome {
namespace {

constexpr std::size_t page_width = 100;
constexpr std::size_t longest_name = 32;

std::string decimal(double value) { return std::isnan(value) ? "-" : fmt::format("{:.4f}", value); }

std::string name_of(const ClassScores& scores) { return printable(scores.name, longest_name); }

std::string headline(const Evaluation& result) {
  std::vector<Line> lines{{"Rows", with_commas(result.rows), ""}};
  if (result.unlabelled_rows > 0) {
    lines[0][2] = fmt::format("({} left out, with no label)", with_commas(result.unlabelled_rows));
  }
  const auto add = [&](const std::string& name, double value, const std::string& remark = "") {
    lines.push_back({name, decimal(value), remark});
  };
  if (result.mean_cost) {
    add("Mean cost", *result.mean_cost,
        fmt::format("(always answering the cheapest class: {})", decimal(*result.baseline_cost)));
  }
  if (result.task == Task::multilabel) {
    add("Micro F1", result.micro_f1,
        fmt::format("(always answering every label: {})", decimal(result.baseline_micro_f1)));
    add("Macro F1", result.macro_f1);
    add("Mean average precision", result.mean_average_precision);
    add("Hamming loss", result.hamming_loss);
    add("Every label right", result.accuracy);
  } else {
    add("Accuracy", result.accuracy,
        fmt::format("(always answering the commonest class: {})",
                    decimal(result.baseline_accuracy)));
    add("Balanced accuracy", result.balanced_accuracy);
    for (const auto& [k, accuracy] : result.top_k_accuracy)
      add(fmt::format("Top-{} accuracy", k), accuracy);
    add("Macro F1", result.macro_f1);
    add("Average precision", result.average_precision);
  }
  add("ROC AUC", result.roc_auc);
  add("Log loss", result.log_loss);
  add("Brier score", result.brier_score);
  add("Calibration error", result.calibration_error);
  return table_of(lines, 3);
}

std::string class_table(const Evaluation& result) {
  const bool multilabel = result.task == Task::multilabel;
  std::vector<Line> lines{{multilabel ? "Label" : "Class", "Rows", "Precision", "Recall", "F1",
                           "Average precision", "ROC AUC"}};
  for (const ClassScores& scores : result.per_class) {
    lines.push_back({name_of(scores), with_commas(scores.support), decimal(scores.precision),
                     decimal(scores.recall), decimal(scores.f1),
                     decimal(scores.average_precision.value_or(NAN)),
                     decimal(scores.roc_auc.value_or(NAN))});
  }
  return table_of(lines);
}

/// Returns "" if the matrix is too wide. With `numbered`, the column headings are class numbers.
std::string confusion_matrix(const Evaluation& result, bool numbered) {
  const std::size_t predictable = result.per_class.size() - result.unseen_classes.size();
  if (3 * predictable > page_width) return "";
  std::vector<Line> lines(1, Line(1));
  for (std::size_t i = 0; i < result.per_class.size(); ++i) {
    const std::string name = name_of(result.per_class[i]);
    const std::string number = fmt::format("[{}]", i + 1);
    if (i < predictable) lines[0].push_back(numbered ? number : name);
    lines.push_back({numbered ? fmt::format("{:>4} {}", number, name) : name});
    for (std::size_t j = 0; j < predictable; ++j) {
      const std::size_t count = result.confusion[i][j];
      lines.back().push_back(count == 0 ? "." : std::to_string(count));
    }
  }
  const std::string table = table_of(lines);
  if (width_of(table.substr(0, table.find('\n'))) > page_width) return "";
  return "Confusion matrix (true class by row, predicted class by column)\n" + table;
}

std::string commonest_mistakes(const Evaluation& result) {
  std::vector<std::tuple<std::size_t, std::size_t, std::size_t>> mistakes;
  for (std::size_t i = 0; i < result.confusion.size(); ++i) {
    for (std::size_t j = 0; j < result.confusion.size(); ++j) {
      if (i != j && result.confusion[i][j] > 0) mistakes.emplace_back(result.confusion[i][j], i, j);
    }
  }
  if (mistakes.empty()) return "No mistakes.\n";
  std::ranges::stable_sort(mistakes, std::greater(), [](const auto& m) { return std::get<0>(m); });
  mistakes.resize(std::min<std::size_t>(mistakes.size(), 20));
  std::vector<Line> lines{{"True class", "Predicted", "Rows"}};
  for (const auto& [count, actual, predicted] : mistakes) {
    lines.push_back({name_of(result.per_class[actual]), name_of(result.per_class[predicted]),
                     with_commas(count)});
  }
  return "Commonest mistakes (the JSON form has the whole confusion matrix)\n" + table_of(lines, 2);
}

}  // namespace

std::string Evaluation::to_text() const {
  std::string text = headline(*this) + fmt::format("\nThe model answers {}.\n", rule);
  if (calibration.is_off) {
    constexpr std::array rows{"all the rows", "the rows where that is 10% likely or more",
                              "the rows where it answers that"};
    text += fmt::format(
        "Its probabilities are off: it expects {:.0f} cases of {} among {}, and {} occur.\n",
        calibration.expected, quote(calibration.name),
        rows.at(std::to_underlying(calibration.among)), calibration.observed);
  }
  if (!unseen_classes.empty()) {
    text += fmt::format("\nRows of classes that training never saw count as wrong: {}\n",
                        quote_some(unseen_classes));
  }
  text += '\n' + class_table(*this);
  if (task == Task::multilabel) return text;
  std::string confusions = confusion_matrix(*this, false);
  if (confusions.empty()) confusions = confusion_matrix(*this, true);
  if (confusions.empty()) confusions = commonest_mistakes(*this);
  return text + '\n' + confusions;
}

Json json_of(const Evaluation& result) {
  Json json{{"task", spell(result.task)},
            {"rule", result.rule},
            {"rows", result.rows},
            {"unlabelled_rows", result.unlabelled_rows},
            {"accuracy", result.accuracy},
            {"accuracy_interval", result.accuracy_interval},
            {"log_loss", result.log_loss},
            {"macro_f1", result.macro_f1},
            {"roc_auc", result.roc_auc},
            {"average_precision", result.average_precision},
            {"brier_score", result.brier_score},
            {"calibration_error", result.calibration_error}};
  const auto& [verdict, name, among, expected, observed, is_off] = result.calibration;
  json["calibration"] = {
      {"verdict", std::array{"good", "uncertain", "poor", "too_sure", "too_unsure"}.at(
                      std::to_underlying(verdict))},
      {"class", name},
      {"among", std::array{"all", "possible", "answered"}.at(std::to_underlying(among))},
      {"expected", expected},
      {"observed", observed},
      {"is_off", is_off}};
  if (result.mean_cost) {
    json["mean_cost"] = *result.mean_cost;
    json["baseline_cost"] = *result.baseline_cost;
  }
  for (const auto& [count, probability, frequency] : result.reliability) {
    json["reliability"].push_back(
        {{"count", count}, {"probability", probability}, {"frequency", frequency}});
  }
  Json classes = Json::array();
  for (const ClassScores& scores : result.per_class) {
    classes.push_back({{"class", scores.name},
                       {"support", scores.support},
                       {"predicted", scores.predicted},
                       {"precision", scores.precision},
                       {"recall", scores.recall},
                       {"f1", scores.f1}});
    if (scores.average_precision) classes.back()["average_precision"] = *scores.average_precision;
    if (scores.roc_auc) classes.back()["roc_auc"] = *scores.roc_auc;
  }
  if (result.task == Task::multilabel) {
    json["micro_f1"] = result.micro_f1;
    json["baseline_micro_f1"] = result.baseline_micro_f1;
    json["mean_average_precision"] = result.mean_average_precision;
    json["hamming_loss"] = result.hamming_loss;
  } else {
    json["baseline_accuracy"] = result.baseline_accuracy;
    json["balanced_accuracy"] = result.balanced_accuracy;
    json["top_k_accuracy"] = Json::object();
    for (const auto& [k, accuracy] : result.top_k_accuracy)
      json["top_k_accuracy"][std::to_string(k)] = accuracy;
    json["unseen_classes"] = result.unseen_classes;
    json["confusion"] = result.confusion;
  }
  json["per_class"] = std::move(classes);
  return json;
}

std::string Evaluation::to_json() const { return json_of(*this).dump() + '\n'; }

}  // namespace polytome
