#include "fit/checkpoint.hpp"

#include <cmath>

#include "base/input_file.hpp"
#include "polytome/output_file.hpp"
#include "store/json.hpp"
#include "store/migrations.hpp"

namespace polytome {
namespace {

constexpr const char* checkpoint_format = "polytome-checkpoint";

/// Returns the file's bytes, or "" if there is no such file.
std::string read_whole(const std::string& path) {
  if (!std::filesystem::is_regular_file(path)) return "";
  return std::string(InputFile(path).peek(std::filesystem::file_size(path)));
}

TensorFile parse_checkpoint(const std::string& bytes, const std::string& name) {
  TensorFile file;
  try {
    if (has_checksummed_header(bytes)) file = deserialize(bytes);
  } catch (const std::exception& error) {
    fail("the checkpoint {} is damaged: {}; delete it to start again", name,
         printable(error.what(), 200));
  }
  if (file.metadata["format"] != checkpoint_format)
    fail<UsageError>("{} exists and is not a checkpoint; give another file as `checkpoint`", name);
  if (!migrate_checkpoint(file)) fail("the checkpoint {} needs a newer Polytome", name);
  return file;
}

void archive_history(Archive& archive, History& history) {
  constexpr std::array optional{&Epoch::validation_loss, &Epoch::validation_accuracy,
                                &Epoch::learning_rate};
  constexpr std::size_t width = 2 + optional.size();
  std::vector<double> values;
  for (const Epoch& epoch : archive.restores() ? std::span<Epoch>() : history.epochs) {
    values.insert(values.end(), {epoch.loss, epoch.accuracy});
    for (const auto score : optional) values.push_back((epoch.*score).value_or(NAN));
  }
  archive("history", values);
  archive("kept_epoch", history.kept_epoch);
  archive("outcome", history.outcome);
  history.epochs.clear();
  for (std::size_t at = 0; at + width <= values.size(); at += width) {
    Epoch& epoch = history.epochs.emplace_back(Epoch{values[at], values[at + 1]});
    for (std::size_t k = 0; k < optional.size(); ++k) {
      if (!std::isnan(values[at + 2 + k])) epoch.*optional.at(k) = values[at + 2 + k];
    }
  }
}

}  // namespace

Checkpoint::Checkpoint(const Options& options, Group* group)
    : path_(*options.checkpoint),
      writes_(group == nullptr || group->rank() == 0),
      resumes_(options.resume.value_or(false)) {
  if (writes_) const OutputFile probe(path_);
  std::string bytes = writes_ ? read_whole(path_) : "";
  if (group != nullptr) bytes = std::move(group->gather(bytes)[0]);
  if (bytes.empty()) return;
  const std::string name = printable(path_, 4096);
  TensorFile file = parse_checkpoint(bytes, name);
  if (!resumes_ && file.metadata["finished"] != "true")
    fail<UsageError>(
        "{} is from a run that did not finish; give `resume` to continue, or delete it", name);
  if (!resumes_) return;
  Archive::Entries entries;
  for (const auto& [key, tensor] : file.tensors) entries[key] = tensor.bytes;
  saved_.emplace(std::move(entries));
  if (file.metadata["rules"] == "first_release") rules_ = Rules::first_release;
  saved_options_ = file.metadata["options"];
}

void Checkpoint::begin(std::string options_json, std::uint64_t data_hash, const Notes& notes) {
  options_ = std::move(options_json);
  ended_("data_hash", data_hash);
  const std::string name = printable(path_, 4096);
  if (resumes_ && !saved_)
    notes.tell("There is no {} yet, so training starts from the beginning", name);
  if (!saved_) return;

  const nlohmann::json now = parse_json(options_);
  const nlohmann::json before = parse_json(saved_options_);
  for (const auto& [key, value] : now.items()) {
    if (!before.contains(key))
      fail<UsageError>("{} is from a run without `{}`; resume with the same options", name, key);
  }
  for (const auto& [key, value] : before.items()) {
    if (now.value(key, nlohmann::json()) != value)
      fail<UsageError>("{} is from a run with `{}` {}; resume with the same options", name,
                       printable(key), printable(value.dump()));
  }
  std::uint64_t saved_hash = 0;
  (*saved_)("data_hash", saved_hash);
  if (saved_hash != data_hash)
    fail("{} is from other data, other options, another `memory` or another number of processes",
         name);
  notes.tell("Resuming from {}", name);
}

void Checkpoint::track(const std::string& marker, State stage) {
  stage_ = std::move(stage);
  if (saved_ && saved_->has(marker)) stage_(*saved_);
}

void Checkpoint::end_stage() {
  if (writes_) stage_(ended_);
  stage_ = {};
}

void Checkpoint::restore(const State& solver) {
  if (saved_) solver(*saved_);
  saved_.reset();
}

void Checkpoint::offer(const State& solver) {
  const Clock::time_point start = Clock::now();
  if (!writes_ || start < next_save_) return;
  save(solver, false);
  next_save_ = start + 20 * (Clock::now() - start);
}

void Checkpoint::finish() {
  if (writes_) save({}, true);
}

void Checkpoint::save(const State& solver, bool finished) {
  Archive archive = ended_;
  if (solver) solver(archive);  // The solver updates the stage's parameters, so it comes first.
  if (stage_) stage_(archive);
  TensorFile file{.metadata = {{"format", checkpoint_format},
                               {"format_version", checkpoint_version},
                               {"options", options_},
                               {"rules", rules_ == Rules::current ? "current" : "first_release"},
                               {"finished", finished ? "true" : "false"}}};
  for (const auto& [name, bytes] : archive.entries())
    file.tensors[name] = {"U32", {bytes.size() / 4}, bytes};
  OutputFile output(path_);
  output.write(serialize(file));
  output.commit();
}

void archive_member(Archive& archive, Member& member) {
  archive("parameters", member.network().parameters);
  archive_history(archive, member.history);
}

}  // namespace polytome
