#include "fit/fit.hpp"

#include "base/text.hpp"
#include "fit/members.hpp"
#include "model/summary.hpp"

namespace polytome {
namespace {

/// Gives the model members that are ready for their first step.
void start_members(const Prepared& prepared, ModelParts& model) {
  const Run& run = prepared.run;
  const Subset& training = prepared.training;
  if (run.start == nullptr) {
    model.members = new_members(run.options, model.task, count_inputs(model.schema, model.encoder),
                                prepared.examples().outputs());
  }
  std::size_t first_output = 0;
  for (Member& member : model.members) {
    Network& network = member.network();
    Layer& last = network.layers.back();
    member.history = {};
    if (run.start == nullptr && !run.expects_more_rows()) {
      start_at_class_rates(training.dataset(first_output), training.rows, prepared.head(), network);
      silence_idle_inputs(training.dataset(0), training.rows, prepared.mean_squares, network);
    }
    if (run.options.C)
      last.l2 = l2_for(*run.options.C, prepared.totals.weight, prepared.head(), last.units);
    first_output += last.units;
  }
}

void tell_plan(const Prepared& prepared, const ModelParts& model) {
  const std::size_t held_out = prepared.validation.rows.size();
  prepared.run.notes.tell("Training {} on {}{}", describe_architecture(model),
                          describe_size(model, prepared.rows()),
                          held_out > 0 ? "; validating on " + count_of(held_out, "row") : "");
}

/// Where there are several members, each has one output.
Problem problem_of(const Prepared& prepared, std::size_t member, std::size_t members) {
  Run& run = prepared.run;
  Problem problem{.options = run.options,
                  .context = run.context,
                  .pool = run.pool,
                  .head = prepared.head(),
                  .training = prepared.training.dataset(member),
                  .training_rows = prepared.training.rows,
                  .validation = prepared.validation.dataset(member),
                  .validation_rows = prepared.validation.rows,
                  .seed = member_seed(run.options, member),
                  .member = member,
                  .members = members,
                  .feed = prepared.totals.feed,
                  .checkpoint = run.checkpoint ? &*run.checkpoint : nullptr};
  problem.feed.first_output = member;
  return problem;
}

void note_separation(std::span<const std::size_t> outputs, ModelParts& model) {
  if (outputs.empty()) return;
  Caveat& caveat = model.caveats.emplace_back(Caveat::Kind::separated_classes);
  for (const std::size_t j : outputs)
    caveat.classes.push_back(model.classes[model.task == Task::binary ? 1 : j]);
}

}  // namespace

void fit_members(const Prepared& prepared, ModelParts& model) {
  start_members(prepared, model);
  tell_plan(prepared, model);
  if (auto caveat = never_held_out(prepared, prepared.validation.rows))
    model.caveats.push_back(std::move(*caveat));
  std::vector<Member>& members = model.members;
  std::size_t m = 0;
  if (auto& checkpoint = prepared.run.checkpoint) {
    begin_checkpoint(prepared);
    checkpoint->track("member", [&](Archive& archive) {
      archive("member", m);
      for (std::size_t k = 0; k < std::min(m + 1, members.size()); ++k)
        archive.within(fmt::format("members.{}.", k), [&] { archive_member(archive, members[k]); });
    });
  }
  for (; m < members.size(); ++m) {
    Member& member = members[m];
    const Problem problem = problem_of(prepared, m, members.size());
    if (prepared.run.is_full_batch()) {
      member.optimizer = {};
      note_separation(fit_in_full_batches(problem, prepared.mean_squares, member), model);
    } else {
      fit_in_minibatches(problem, member);
    }
    if (member.history.outcome == Outcome::interrupted) return;
  }
  if (auto& checkpoint = prepared.run.checkpoint) checkpoint->finish();
}

}  // namespace polytome
