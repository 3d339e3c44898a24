#pragma once

#include <filesystem>

namespace polytome::cli {

/// From now on SIGINT, SIGTERM and SIGHUP remove `temporary`, if it is not empty, and end the
/// process with status 128 plus the signal's number.
void exit_on_signal(const std::filesystem::path& temporary);

/// From now on the first such signal is only recorded, so that work can be saved.
void defer_first_signal();

void stop_deferring();

/// Returns the recorded signal's exit status, or 0 if there was none.
int deferred_exit_status();

}  // namespace polytome::cli
