#include "commands.hpp"

#include <fmt/format.h>

#include <unistd.h>
#include <algorithm>
#include <map>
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

Shards shards_of(const std::vector<std::string>& paths) { return {{paths.begin(), paths.end()}}; }

/// Lists every file that the command reads.
std::vector<std::string> inputs_of(const Arguments& arguments) {
  std::vector<std::string> inputs = arguments.data;
  inputs.insert(inputs.end(), {arguments.model, arguments.start, arguments.validation,
                               arguments.costs, arguments.options.backbone.value_or("")});
  return inputs;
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

/// Checks the output paths first, so that a bad one does not fail only after training.
void check_training_outputs(const Arguments& arguments, const std::string& interrupted_path) {
  if (arguments.output == "-") throw UsageError("-o needs a file for the model");
  const std::vector inputs = inputs_of(arguments);
  refuse_to_overwrite(interrupted_path, inputs);
  std::map<std::filesystem::path, std::string_view> flags;
  for (const auto& [flag, path] : {std::pair("-o", arguments.output),
                                   {"--suspects", arguments.suspects},
                                   {"--report", arguments.report},
                                   {"--checkpoint", arguments.options.checkpoint.value_or("")}}) {
    if (path.empty() && !flags.empty()) continue;
    refuse_to_overwrite(path, inputs, flag);
    const OutputFile probe(path);
    const auto [other, fresh] =
        flags.emplace(weakly_canonical(std::filesystem::absolute(path)), flag);
    if (!fresh) throw UsageError(fmt::format("{} and {} name the same file", flag, other->second));
  }
}

ReportOptions report_options(const Arguments& arguments, const std::filesystem::path& model,
                             Console& console) {
  return {for_reading(arguments.evaluate, arguments, console),
          !arguments.no_rows,
          model.filename().string(),
          false,
          {},
          arguments.data};
}

Model placed_model(const Arguments& arguments) {
  return Model::load(arguments.model).on(arguments.options.device.value_or(Device::cpu));
}

}  // namespace

int print(const std::string& text) {
  OutputFile("-").write(text);
  return 0;
}

int run_train(const Arguments& arguments) {
  const std::string interrupted_path = arguments.output + ".interrupted";
  const Shards reported =
      shards_of(arguments.validation.empty() ? arguments.data : std::vector{arguments.validation});
  const std::unique_ptr<Group> group = Group::launched();
  const bool leads = !group || group->rank() == 0;
  exit_on_signal({});
  if (leads) check_training_outputs(arguments, interrupted_path);
  if (arguments.no_rows && arguments.report.empty())
    throw UsageError("--no-rows applies only with --report");
  if (!arguments.report.empty() && !is_repeatable(reported)) {
    throw UsageError(
        "--report reads the data again, which a stream does not allow; save it as a file");
  }

  Console console(arguments.quiet);
  ReportOptions report = report_options(arguments, arguments.output, console);
  Context context{.on_progress =
                      [&](const Progress& progress) {
                        if (!group) defer_first_signal();  // One process cannot stop alone.
                        if (leads) console.show(progress);
                        return deferred_exit_status() == 0;
                      },
                  .on_note = [&](std::string_view text) { console.note(text); },
                  .on_warning =
                      [&](std::string_view text) {
                        console.note(text);
                        report.notes.emplace_back(text);
                      }};
  context.group = group.get();
  context.may_add_classes = true;
  if (!arguments.start.empty()) context.start = Model::load(arguments.start);
  if (!arguments.validation.empty())
    context.validation = std::filesystem::path(arguments.validation);
  if (!arguments.costs.empty()) context.costs = read_costs(arguments.costs);
  std::vector<Suspect> suspects;
  if (!arguments.suspects.empty()) {
    context.on_suspects = [&](std::span<const Suspect> found) {
      suspects.assign(found.begin(), found.end());
    };
  }
  const Model model = train(shards_of(arguments.data), arguments.options, context);
  if (!leads) return 0;

  const int status = deferred_exit_status();
  const std::string& path = status == 0 ? arguments.output : interrupted_path;
  save(path, model.to_bytes());
  console.note(status == 0 ? "Saved " + path : "Saved the best model so far as " + path);
  if (status != 0) return status;
  stop_deferring();
  if (!arguments.suspects.empty()) {
    save(arguments.suspects, suspects_to_csv(model, suspects));
    console.note("Saved the rows whose labels are most in doubt as " + arguments.suspects);
  }
  if (!arguments.report.empty()) {
    report.threads = arguments.options.threads.value_or(0);
    report.is_training_data = arguments.validation.empty();
    save(arguments.report, report_page(model, reported, report));
    console.note("Saved the report as " + arguments.report);
  }
  return 0;
}

int run_predict(const Arguments& arguments) {
  if (arguments.output != "-") refuse_to_overwrite(arguments.output, inputs_of(arguments));
  const Model model = placed_model(arguments);
  OutputFile file(arguments.output);
  exit_on_signal(file.temporary_path());
  Console console(arguments.quiet);
  predict_files(
      model, shards_of(arguments.data).paths, [&](std::string_view text) { file.write(text); },
      for_reading(arguments.predict, arguments, console));
  file.commit();
  return 0;
}

int run_evaluate(const Arguments& arguments) {
  exit_on_signal({});
  Console console(arguments.quiet);
  const Evaluation result = evaluate(placed_model(arguments), shards_of(arguments.data),
                                     for_reading(arguments.evaluate, arguments, console));
  return print(arguments.json ? result.to_json() : result.to_text());
}

int run_importance(const Arguments& arguments) {
  exit_on_signal({});
  Console console(arguments.quiet);
  auto columns = permutation_importance(placed_model(arguments), shards_of(arguments.data),
                                        for_reading(arguments.evaluate, arguments, console));
  return print((arguments.json ? importance_to_json : importance_to_text)(std::move(columns)));
}

int run_report(const Arguments& arguments) {
  refuse_to_overwrite(arguments.output, inputs_of(arguments));
  exit_on_signal({});
  {
    const OutputFile probe(arguments.output);
  }
  Console console(arguments.quiet);
  save(arguments.output, report_page(placed_model(arguments), shards_of(arguments.data),
                                     report_options(arguments, arguments.model, console)));
  return 0;
}

int run_lab(const Arguments& arguments) {
  save(arguments.output, lab_page(arguments.seed));
  return 0;
}

int run_inspect(const Arguments& arguments) {
  const Model model = Model::load(arguments.model);
  return print(arguments.json ? model.to_json() : with_flags(model.to_text()));
}

int run_export(const Arguments& arguments) {
  refuse_to_overwrite(arguments.output, inputs_of(arguments));
  save(arguments.output, to_onnx(Model::load(arguments.model), arguments.options.backbone));
  return 0;
}

int run_server(char** arguments) {
  const auto program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("polytome-serve");
  execv(program.c_str(), arguments);
  throw DataError(fmt::format("cannot run {}: {}; it is built only where Boost is installed",
                              program.string(), std::generic_category().message(errno)));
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
