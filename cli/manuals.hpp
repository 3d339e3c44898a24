// The man page and the bash completion are generated from the command line's grammar.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace polytome::cli {

/// Returns the placeholder for the option's value, such as FILE or csv|jsonl.
std::string placeholder_of(const CLI::Option& option);

std::string man_page(const CLI::App& app);
std::string bash_completion(const CLI::App& app);

}  // namespace polytome::cli
