#include "fit/checkpoint.hpp"

#include <cmath>

#include "base/input_file.hpp"
#include "polytome/output_file.hpp"
#include "store/json.hpp"
#include "store/migrations.hpp"

namespace polytome {
namespace {

constexpr const char* checkpoint_format = "polytome-checkpoint";

/// Empty if there is none.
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

void carry_history(Archive& archive, const std::string& name, History& history) {
  constexpr std::array optional{&Epoch::validation_loss, &Epoch::validation_accuracy,
                                &Epoch::learning_rate};
  constexpr std::size_t width = 2 + optional.size();
  std::vector<double> values;
  for (const Epoch& epoch : archive.restores() ? std::span<Epoch>() : history.epochs) {
    values.insert(values.end(), {epoch.loss, epoch.accuracy});
    for (const auto score : optional) values.push_back((epoch.*score).value_or(NAN));
  }
  archive(name + "history", values);
  archive(name + "kept_epoch", history.kept_epoch);
  archive(name + "outcome", history.outcome);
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
        "{} is from a run that did not finish; give `resume` to carry on, or delete it", name);
  if (!resumes_) return;
  Archive::Entries entries;
  for (const auto& [key, tensor] : file.tensors) entries[key] = tensor.bytes;
  saved_.emplace(std::move(entries));
  saved_options_ = file.metadata["options"];
}

void Checkpoint::carry_members(Archive& archive, std::size_t current) {
  for (std::size_t m = 0; m <= std::min(current, members_->size() - 1); ++m) {
    const std::string name = fmt::format("members.{}.", m);
    archive(name + "parameters", (*members_)[m].network.parameters);
    carry_history(archive, name, (*members_)[m].history);
  }
}

std::size_t Checkpoint::begin(std::string options_json, std::uint64_t data_hash,
                              std::vector<Member>& members, const Notes& notes) {
  options_ = std::move(options_json);
  data_hash_ = data_hash;
  members_ = &members;
  const std::string name = printable(path_, 4096);
  if (resumes_ && !saved_)
    notes.tell("There is no {} yet, so training starts from the beginning", name);
  if (!saved_) return 0;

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
  std::size_t current = 0;
  (*saved_)("data_hash", data_hash);
  (*saved_)("member", current);
  if (data_hash != data_hash_)
    fail("{} is from other data, other options, another `memory` or another number of processes",
         name);
  carry_members(*saved_, current);
  notes.tell("Resuming from {}", name);
  if (current >= members.size()) saved_.reset();
  return current;
}

bool Checkpoint::restore(const Carry& archive_state) {
  if (!saved_) return false;
  archive_state(*saved_);
  saved_.reset();
  return true;
}

void Checkpoint::offer(std::size_t member, const Carry& archive_state) {
  const Clock::time_point start = Clock::now();
  if (!writes_ || start < next_save_) return;
  Archive archive;
  archive("data_hash", data_hash_);
  archive("member", member);
  archive_state(archive);
  carry_members(archive, member);
  save(archive, member == members_->size());
  next_save_ = start + 20 * (Clock::now() - start);
}

void Checkpoint::finish() {
  insist();
  offer(members_->size(), [](Archive& /*archive*/) {});
}

void Checkpoint::save(const Archive& archive, bool finished) {
  TensorFile file{.metadata = {{"format", checkpoint_format},
                               {"format_version", checkpoint_version},
                               {"options", options_},
                               {"finished", finished ? "true" : "false"}}};
  for (const auto& [name, bytes] : archive.entries())
    file.tensors[name] = {"U32", {bytes.size() / 4}, bytes};
  OutputFile output(path_);
  output.write(serialize(file));
  output.commit();
}

}  // namespace polytome
