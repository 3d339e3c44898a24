#include "manuals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "polytome/system.hpp"

namespace polytome::cli {
namespace {

std::vector<std::string> flags_of(const CLI::Option& option) {
  std::vector<std::string> flags;
  for (const std::string& name : option.get_snames()) flags.push_back('-' + name);
  for (const std::string& name : option.get_lnames()) flags.push_back("--" + name);
  return flags;
}

/// Escapes the text for roff, so that no line is read as a request.
std::string roff(std::string_view text) {
  std::string out = "\\&";
  for (const char c : text) {
    out += c == '-'    ? "\\-"
           : c == '\\' ? "\\e"
           : c == '\'' ? "\\(aq"
           : c == '\n' ? "\n\\&"
                       : std::string(1, c);
  }
  return out;
}

}  // namespace

std::string man_page(const CLI::App& app) {
  std::string page = fmt::format(
      ".TH POLYTOME 1 \"\" \"polytome {}\"\n.SH NAME\npolytome \\- train and use classifiers\n"
      ".SH SYNOPSIS\n.B polytome\n.I COMMAND\n[\\fIARGUMENT\\fR]...\n.SH DESCRIPTION\n{}\n.SH "
      "COMMANDS\n",
      version(), roff(app.get_description()));
  for (const CLI::App* command : app.get_subcommands({})) {
    page +=
        fmt::format(".SS polytome {}\n{}\n", command->get_name(), roff(command->get_description()));
    for (const CLI::Option* option : command->get_options()) {
      if (option == command->get_help_ptr()) continue;
      const std::string title =
          option->get_positional()
              ? option->get_name()
              : fmt::format("{} {}", fmt::join(flags_of(*option), ", "),
                            option->get_items_expected_max() > 0 ? placeholder_of(*option) : "");
      page += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(title), roff(option->get_description()));
    }
    page += fmt::format(".PP\n.nf\n{}\n.fi\n", roff(command->get_footer()));
  }
  return page +
         ".SH EXIT STATUS\n0 for success, 1 for bad data or a failed run, 2 for a wrong call, 130 "
         "when interrupted.\n";
}

std::string bash_completion(const CLI::App& app) {
  std::string commands;
  std::string choices;  // These shell cases complete the value after a flag.
  std::string flags;    // These complete the flags themselves.
  for (const CLI::App* command : app.get_subcommands({})) {
    const std::string& name = command->get_name();
    commands += name + ' ';
    flags += fmt::format("    {}/*/-*) words='", name);
    for (const CLI::Option* option : command->get_options()) {
      std::string words = placeholder_of(*option);
      const bool has_choices = words.contains('|') && option->get_items_expected_max() > 0;
      std::ranges::replace(words, '|', ' ');
      for (const std::string& flag : flags_of(*option)) {
        flags += flag + ' ';
        if (has_choices) choices += fmt::format("    {}/{}/*) words='{}' ;;\n", name, flag, words);
      }
    }
    flags += "' ;;\n";
  }
  return fmt::format(
      "_polytome() {{\n  local words=''\n  case ${{COMP_WORDS[1]}}/$3/$2 in\n{}{}  esac\n"
      "  if [ \"$COMP_CWORD\" = 1 ]; then words='{}--help --version'; fi\n"
      "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}}\n"
      "complete -o default -F _polytome polytome\n",
      choices, flags, commands);
}

std::string placeholder_of(const CLI::Option& option) {
  const std::string name = option.get_type_name();
  return name.substr(0, name.find(':'));  // CLI11 adds its checks after a colon.
}

}  // namespace polytome::cli
