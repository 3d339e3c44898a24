// This file turns data and options into a model. docs/architecture.md follows it step by step.
#include "polytome/train.hpp"

#include "automatic/automatic.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "fit/fit.hpp"
#include "fit/members.hpp"
#include "fit/screen.hpp"
#include "model/summary.hpp"
#include "model/wording.hpp"
#include "options/resolve.hpp"
#include "train/costs.hpp"

namespace polytome {
namespace {

/// Returns the model that the run starts from, with any new classes of the examples.
ModelParts continued_model(const Run& run, Examples& examples) {
  ModelParts model = *run.start;
  // Facts about the columns still hold, but not those about the earlier rows or their fit.
  std::erase_if(model.caveats, [](const Caveat& caveat) { return caveat.column.empty(); });
  restore_every_feature(model);
  const auto added = std::span(examples.classes).subspan(model.classes.size());
  if (added.empty()) return model;
  if (!run.context.may_add_classes) refuse_unseen_classes(examples, model);
  if (!model.decision.costs.empty() && run.context.costs.empty())
    fail<UsageError>("the model has costs, but none for {}; give `costs`", quote_some(added));
  run.notes.warn("New classes: {}", quote_some(added));
  add_classes(examples.classes, model);
  examples.task = model.task;
  return model;
}

ModelParts new_model(const Run& run, Examples& examples) {
  std::vector<Caveat> caveats = screen(examples, run);
  return {.task = examples.task,
          .classes = examples.classes,
          .schema = examples.schema,
          .caveats = std::move(caveats)};
}

}  // namespace

Model train(const Data& data, const Options& options, const Context& context) {
  Run run(data, options, context);

  // Reading settles the columns' types and the classes. A new model's data is screened for leaks.
  const std::unique_ptr<RowSource> source = open_rows(data, run.reading());
  ModelParts model =
      context.start ? continued_model(run, source->examples) : new_model(run, source->examples);
  if (!context.costs.empty()) model.decision.costs = cost_matrix(context.costs, model);

  // The rows are split and weighed, and the model gets its encoder.
  const std::unique_ptr<const Prepared> prepared = prepare(*source, run, model);

  // The automatic model also blends and calibrates its members, and sets the decision rule.
  run.is_automatic() ? fit_automatic(*prepared, model) : fit_members(*prepared, model);

  model.annotations = "{}";
  model.options = options_json(run.options);
  run.notes.tell("{}", describe_outcome(model));
  for (const std::string& caveat : describe_caveats(model)) run.notes.warn("{}", caveat);
  return Model(std::move(model));
}

}  // namespace polytome
