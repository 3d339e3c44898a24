#include "model/wording.hpp"

#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <ranges>

#include "base/text.hpp"
#include "options/spelling.hpp"

namespace polytome {
namespace {

std::string describe_caveat(const Caveat& caveat, const ModelParts& model) {
  using enum Caveat::Kind;
  const std::string column = quote(caveat.column);
  const std::string classes = quote_some(caveat.classes);
  const bool is_automatic = !model.shares.empty();
  const bool is_matrix = model.schema.feature_names.empty();
  const auto leak = [&](const std::string& how) {
    return fmt::format(
        "Column {} {}; unless new rows will have it before their label is known, leave it out{}",
        column, how, is_matrix ? "" : " with `drop` " + column);
  };
  const std::string undo =
      is_matrix ? "by passing a table and giving the column's `type`"
                : "with `type` " + quote(fmt::format("{}={}", caveat.column, spell(caveat.type)));
  const auto subjects = [&](std::string_view outcome) {
    return fmt::format(
        "Column {} has one label for each of its values, as a subject's identifier does, so each "
        "value's rows are held out together{}; if new rows will come from the same subjects, undo "
        "this {}",
        column, outcome, undo);
  };
  switch (caveat.kind) {
    case copies_label: return leak("is a copy of the label");
    case settles_label:
      return leak("settles the label by itself") + ", or if it names subjects, `group` by it";
    case blank_for_one_class: return leak("is blank only for " + classes);
    case filled_for_one_class: return leak("is filled only for " + classes);
    case held_out_by_subject: return subjects("");
    case subject_left_out: return subjects(" and it is not a feature");
    case counter_ignored:
      return fmt::format("Column {} is a counter, so the model ignores it; undo this {}", column,
                         undo);
    case never_held_out:
      return fmt::format("{} could not be held out, as nothing would be left to learn {} from; {}",
                         count_of(caveat.count, "row"), classes,
                         is_automatic ? "the accuracy counts such rows as wrong"
                                      : "the validation accuracy leaves such rows out");
    case separated_classes: break;
  }
  return fmt::format(
      "The features separate some or all rows of {} from the rest, so without a penalty there is "
      "no optimum and some weights are arbitrary; give a finite `C`",
      classes);
}

}  // namespace

std::vector<std::string> describe_caveats(const ModelParts& model) {
  const auto describe = std::bind_back(describe_caveat, std::cref(model));
  return {std::from_range, std::views::transform(model.caveats, describe)};
}

std::string describe_decision(const ModelParts& model) {
  const auto& [offsets, costs] = model.decision;
  if (!costs.empty())
    return offsets.empty() ? "the class of least expected cost"
                           : "the class of least expected cost, under class weights";
  const auto threshold = [](double offset) {
    return fmt::format("{:.3g}", 1 / (1 + std::exp(offset)));
  };
  if (model.task == Task::multilabel) {
    const auto [least, most] =
        offsets.empty() ? std::ranges::minmax_result<float>() : std::ranges::minmax(offsets);
    if (threshold(least) == threshold(most))
      return "each label whose probability is above " + threshold(least);
    return fmt::format("each label whose probability is above its own threshold, from {} to {}",
                       threshold(most), threshold(least));
  }
  if (std::ranges::all_of(offsets, [](float offset) { return offset == 0; }))
    return "the likeliest class";
  if (model.task == Task::binary)
    return fmt::format("{} where its probability is above {}", quote(model.classes[1]),
                       threshold(offsets[0]));
  std::vector<std::string> weights;
  for (const auto& [name, offset] : std::views::zip(model.classes, offsets)) {
    if (offset != 0) weights.push_back(fmt::format("{:.3g} for {}", std::exp(offset), quote(name)));
  }
  return fmt::format("the class with the largest probability times weight ({}{})",
                     fmt::join(std::views::take(weights, 5), ", "),
                     weights.size() > 5 ? " and so on" : "");
}

}  // namespace polytome
