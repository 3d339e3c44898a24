#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "base/archive.hpp"
#include "base/notes.hpp"
#include "polytome/group.hpp"
#include "polytome/model.hpp"

namespace polytome {

/// A run's file of all that it needs to carry on to the same model. docs/scaling.md has its format.
class Checkpoint {
 public:
  /// Lists a solver's state.
  using Carry = std::function<void(Archive&)>;

  /// Fails now if the file cannot be written, or if that would lose a run's progress.
  Checkpoint(const Options& options, Group* group);

  /// Once the members have their first weights. When resuming, checks that the file is from these
  /// options and data, restores the members, and returns the one that was being trained.
  std::size_t begin(std::string options_json, std::uint64_t data_hash, std::vector<Member>& members,
                    const Notes& notes);
  /// As a member's solver starts. Returns whether it had a state to restore.
  bool restore(const Carry& archive_state);
  /// Between steps or iterations. Saves if that keeps saving within a twentieth of the time.
  void offer(std::size_t member, const Carry& archive_state);
  /// Makes the next offer save, however soon it comes.
  void insist() { next_save_ = {}; }
  /// A later run may then replace the file.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  void carry_members(Archive& archive, std::size_t current);
  void save(const Archive& archive, bool finished);

  std::string path_;
  bool writes_;
  bool resumes_;
  std::optional<Archive> saved_;
  std::string saved_options_;
  std::string options_;
  std::uint64_t data_hash_ = 0;
  std::vector<Member>* members_ = nullptr;
  Clock::time_point next_save_;
};

}  // namespace polytome
