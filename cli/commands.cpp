#include "commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "console.hpp"
#include "signals.hpp"

namespace polytome::cli {
namespace {

void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs,
                         std::string_view flag = "-o") {
  // A folder's or a manifest's pictures are inputs too.
  if (is_picture_file(output)) {
    throw UsageError(fmt::format("{} names the picture {}; choose another file", flag, output));
  }
  for (const std::string& input : inputs) {
    for (const auto& file : files_of(input == "-" ? "/dev/stdin" : input)) {
      if (std::error_code absent; std::filesystem::equivalent(output, file, absent) &&
                                  std::filesystem::is_regular_file(file, absent)) {
        throw UsageError(fmt::format("{} names the input {}; choose another file", flag, output));
      }
    }
  }
}

template <class CommandOptions>
CommandOptions for_reading(CommandOptions options, const Arguments& arguments, Console& console) {
  options.read = static_cast<const ReadOptions&>(arguments.options);
  options.on_warning = [&console](std::string_view text) { console.note(text); };
  return options;
}

void save(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  exit_on_signal(file.temporary_path());
  file.write(bytes);
  file.commit();
}

int print(const std::string& text) {
  OutputFile("-").write(text);
  return 0;
}

}  // namespace

int run_train(const Arguments& arguments) {
  if (arguments.output == "-") throw UsageError("-o needs a file for the model");
  const std::string interrupted_path = arguments.output + ".interrupted";
  const std::vector inputs{arguments.data, arguments.validation, arguments.costs,
                           arguments.options.backbone.value_or("")};
  refuse_to_overwrite(arguments.output, inputs);
  refuse_to_overwrite(interrupted_path, inputs);
  exit_on_signal({});
  { const OutputFile probe(arguments.output); }  // Fail now, not after training.
  if (!arguments.suspects.empty()) {
    refuse_to_overwrite(arguments.suspects, inputs, "--suspects");
    const auto whole = [](const std::string& path) {
      return weakly_canonical(std::filesystem::absolute(path));
    };
    if (whole(arguments.suspects) == whole(arguments.output))
      throw UsageError("--suspects and -o name the same file");
    const OutputFile probe(arguments.suspects);
  }

  Console console(arguments.quiet);
  Context context{.on_progress =
                      [&](const Progress& progress) {
                        defer_first_signal();
                        console.show(progress);
                        return deferred_exit_status() == 0;
                      },
                  .on_note = [&](std::string_view text) { console.note(text); }};
  if (!arguments.validation.empty()) context.validation = arguments.validation;
  if (!arguments.costs.empty()) context.costs = read_costs(arguments.costs);
  std::vector<Suspect> suspects;
  if (!arguments.suspects.empty()) {
    context.on_suspects = [&](std::span<const Suspect> found) {
      suspects.assign(found.begin(), found.end());
    };
  }
  const Model model = train(arguments.data, arguments.options, context);

  const int status = deferred_exit_status();
  const std::string& path = status == 0 ? arguments.output : interrupted_path;
  save(path, model.to_bytes());
  console.note(status == 0 ? "Saved " + path : "Saved the best model so far as " + path);
  if (status == 0 && !arguments.suspects.empty()) {
    save(arguments.suspects, suspects_to_csv(model, suspects));
    console.note("Saved the rows whose labels are most in doubt as " + arguments.suspects);
  }
  return status;
}

int run_predict(const Arguments& arguments) {
  if (arguments.output != "-") {
    refuse_to_overwrite(arguments.output,
                        {arguments.model, arguments.data, arguments.options.backbone.value_or("")});
    refuse_to_overwrite(arguments.output, arguments.more_data);
  }
  std::vector<std::filesystem::path> paths{arguments.data};
  paths.insert(paths.end(), arguments.more_data.begin(), arguments.more_data.end());
  const Model model = Model::load(arguments.model);
  OutputFile file(arguments.output);
  exit_on_signal(file.temporary_path());
  Console console(arguments.quiet);
  predict_files(
      model, paths, [&](std::string_view text) { file.write(text); },
      for_reading(arguments.predict, arguments, console));
  file.commit();
  return 0;
}

int run_evaluate(const Arguments& arguments) {
  exit_on_signal({});
  Console console(arguments.quiet);
  const Evaluation result = evaluate(Model::load(arguments.model), arguments.data,
                                     for_reading(arguments.evaluate, arguments, console));
  return print(arguments.json ? result.to_json() : result.to_text());
}

int run_importance(const Arguments& arguments) {
  exit_on_signal({});
  Console console(arguments.quiet);
  auto columns = permutation_importance(Model::load(arguments.model), arguments.data,
                                        for_reading(arguments.evaluate, arguments, console));
  return print((arguments.json ? importance_to_json : importance_to_text)(std::move(columns)));
}

int run_inspect(const Arguments& arguments) {
  const Model model = Model::load(arguments.model);
  return print(arguments.json ? model.to_json() : with_flags(model.to_text()));
}

int run_options(const Arguments& /*arguments*/) {
  std::string page =
      "# Training options\n\n"
      "`polytome options` prints this page. In C++ and Python an option's name has underscores, as "
      "in\n"
      "`batch_size`. An option that does not apply to the chosen model or optimizer is an error.\n"
      "`predict` and `evaluate` take the options under Reading too.\n";
  std::string group;
  for (const OptionInfo& option : describe_options()) {
    if (std::exchange(group, option.group) != option.group) {
      page += fmt::format("\n## {}\n\n| Option | Takes | Default | Meaning |\n|---|---|---|---|\n",
                          group);
    }
    const std::string flag = flag_of(option.name);
    std::string takes = option.accepts;
    std::ranges::replace(takes, '|', '/');
    if (option.form == OptionInfo::Form::repeatable) takes += "; may be repeated";
    if (option.form == OptionInfo::Form::flag)
      takes = fmt::format("nothing; `--no-{}` turns it off", flag.substr(2));
    page += fmt::format("| `{}` | {} | {} | {} |\n", flag, takes, option.default_text, option.help);
  }
  return print(page);
}

}  // namespace polytome::cli
