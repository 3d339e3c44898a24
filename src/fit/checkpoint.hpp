#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "base/archive.hpp"
#include "base/notes.hpp"
#include "data/first_release.hpp"
#include "polytome/group.hpp"
#include "polytome/member.hpp"
#include "polytome/options.hpp"

namespace polytome {

/// A checkpoint holds all that a run needs to resume to the same model. See docs/scaling.md.
///
/// The file has the state of the stages that have ended, of the stage that is tracked now, and of
/// that stage's solver.
class Checkpoint {
 public:
  /// A State passes some fields to an archive, which saves or restores them.
  using State = std::function<void(Archive&)>;

  /// Fails now if the file cannot be written, or if that would lose a run's progress.
  Checkpoint(const Options& options, Group* group);

  [[nodiscard]] Rules rules() const { return rules_; }
  /// When resuming, throws unless the file is from these options and this data.
  void begin(std::string options_json, std::uint64_t data_hash, const Notes& notes);
  /// Starts a stage, whose state every later save includes. That state is restored now if the file
  /// has the entry `marker`.
  void track(const std::string& marker, State stage);
  /// Ends the stage. Later saves have its state as it is now.
  void end_stage();

  /// Restores the state of the first solver that starts after a stage was restored.
  void restore(const State& solver);
  /// Saves, if that keeps saving within a twentieth of the time.
  void offer(const State& solver = {});
  /// Makes the next offer save, however soon it comes.
  void insist() { next_save_ = {}; }
  /// Saves for the last time. A later run may then replace the file.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  void save(const State& solver, bool finished);

  std::string path_;
  bool writes_;
  bool resumes_;
  Rules rules_ = Rules::current;
  std::optional<Archive> saved_;
  std::string saved_options_;
  std::string options_;
  Archive ended_;
  State stage_;
  Clock::time_point next_save_;
};

/// Saves or restores a member's parameters and history.
void archive_member(Archive& archive, Member& member);

}  // namespace polytome
