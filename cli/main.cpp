// This file defines the command line's grammar and exit statuses.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <sstream>

#include "../server/settings.hpp"
#include "commands.hpp"
#include "console.hpp"
#include "manuals.hpp"
#include "signals.hpp"

namespace polytome::cli {
namespace {

constexpr int failed = 1;
constexpr int wrong_call = 2;
constexpr const char* data_help =
    "A CSV, .xlsx, .npy, Parquet, LIBSVM or IDX file, perhaps in gzip or zstd; several, or a "
    "folder "
    "of them; or - for standard input. Or pictures: files, a folder with one folder per class, or "
    "a "
    "table of paths.";
constexpr const char* no_rows_help =
    "Leave every row of the data out of the report, so that it can be shared.";

/// Puts each option's help under its name, wrapped to 80 columns.
class Formatter : public CLI::Formatter {
 public:
  std::string make_option(const CLI::Option* option, bool positional) const override {
    constexpr std::size_t indent = 6;
    std::string text = "  " + make_option_name(option, positional);
    text.resize(std::min(text.size(), text.find('{')));  // CLI11 writes --no-shuffle{false}.
    if (!positional && option->get_items_expected_max() > 0) text += ' ' + placeholder_of(*option);
    std::size_t column = 80;
    std::istringstream words(option->get_description());
    for (std::string word; words >> word; column += word.size() + 1) {
      if (column + word.size() >= 80) {
        text += '\n' + std::string(indent - 1, ' ');
        column = indent;
      }
      text += ' ' + word;
    }
    return text + '\n';
  }
};

std::string placeholder(const OptionInfo& option) {
  if (option.accepts == "text") return "TEXT";
  if (option.accepts.contains('|')) return option.accepts;
  if (option.accepts.starts_with("whole numbers")) return "N,N,...";
  return option.accepts.starts_with("a whole") ? "N" : "X";
}

/// Adds the training options of one group or, if `group` is empty, all of them.
void add_options(CLI::App& command, Options& options, std::string_view group = "") {
  for (const OptionInfo& option : describe_options()) {
    if (!group.empty() && option.group != group) continue;
    const std::string flag = flag_of(option.name);
    const auto set = [&options, name = option.name](const std::string& text) {
      options.set(name, text);
    };
    std::string help = option.help;
    if (!option.default_text.empty()) help += fmt::format(" Default: {}.", option.default_text);
    CLI::Option* added = nullptr;
    if (option.form == OptionInfo::Form::flag) {
      added = command.add_flag_function(
          fmt::format("{},!--no-{}", flag, flag.substr(2)),
          [set](std::int64_t count) { set(count > 0 ? "true" : "false"); }, help);
    } else {
      added =
          command.add_option(flag)->description(help)->each(set)->type_name(placeholder(option));
      if (option.form == OptionInfo::Form::repeatable) added->take_all();
    }
    added->group(option.group);
  }
}

CLI::App* add_command(CLI::App& app, const char* name, const char* summary, const char* examples) {
  return app.add_subcommand(name, summary)->footer(std::string("Examples:\n") + examples);
}

void add_model_and_data(CLI::App& command, Arguments& arguments, std::size_t& threads) {
  command.add_option("MODEL", arguments.model, "A model file.")->required();
  command.add_option("DATA", arguments.data, data_help)->required();
  command.add_option("--threads", threads, "0, the default, uses every available core.")
      ->type_name("N")
      ->check(CLI::Range(0, 1024));
  command
      .add_option_function<std::string>(
          "--device", [&](const std::string& name) { arguments.options.set("device", name); },
          "Where to predict: cpu, the default, or cuda.")
      ->type_name("cpu|cuda");
  command.add_flag("-q,--quiet", arguments.quiet, "Print no warnings.");
  add_options(command, arguments.options, "Reading");
}

CLI::App* add_train(CLI::App& app, Arguments& arguments) {
  CLI::App* command = add_command(
      app, "train", "Train a classifier and save it.",
      "  polytome train beans.csv -o beans.polytome\n"
      "  polytome train scans.csv --group patient --positive ill --min-recall 0.95 -o "
      "scans.polytome\n"
      "  polytome train patients.csv --target diagnosis --C 0.5 -o linear.polytome\n"
      "  polytome train train-images-idx3-ubyte.gz --hidden 25,15 -o digits.polytome\n"
      "  polytome train photos/ -o photos.polytome\n"
      "  polytome train songs.csv --target 'mood_*' -o moods.polytome\n"
      "  polytome train tickets.xlsx --drop agent --type zip=category -o tickets.polytome\n"
      "  polytome train parts/ --hidden 512 --memory 8G --checkpoint run.ckpt --resume -o "
      "big.polytome\n\n"
      "Ctrl-C stops training and saves the best model so far as MODEL.interrupted.");
  command->add_option("DATA", arguments.data, data_help)->required();
  command->add_option("-o,--output", arguments.output, "Where to save the model. Required.")
      ->type_name("MODEL")
      ->required();
  command
      ->add_option("--valid", arguments.validation,
                   "Labelled data for validation, in place of a split of the training rows.")
      ->type_name("DATA");
  command
      ->add_option("--init", arguments.start,
                   "Train on from this linear model or network. The data may have new classes.")
      ->type_name("MODEL");
  command
      ->add_option(
          "--costs", arguments.costs,
          "Answer the class of least expected cost. The file has a row per true class, named in "
          "its first column, and a column per predicted class.")
      ->type_name("FILE");
  command
      ->add_option("--suspects", arguments.suspects,
                   "Write the training rows most likely to be mislabelled to this CSV file.")
      ->type_name("FILE");
  command
      ->add_option("--report", arguments.report,
                   "Also write a report: on the --valid data, or else on the training data.")
      ->type_name("FILE.html");
  command->add_flag("--no-rows", arguments.no_rows, no_rows_help);
  command->add_flag("-q,--quiet", arguments.quiet, "Print only errors.");
  add_options(*command, arguments.options);
  return command;
}

CLI::App* add_predict(CLI::App& app, Arguments& arguments) {
  CLI::App* command =
      add_command(app, "predict", "Write a prediction and probabilities for each row.",
                  "  polytome predict beans.polytome new.csv\n"
                  "  polytome predict beans.polytome new.csv --keep id --top 3 -o predictions.csv\n"
                  "  polytome predict beans.polytome new.csv --coverage 0.9 --explain 2\n"
                  "  polytome predict photos.polytome one.jpg two.png\n"
                  "  zcat new.csv.gz | polytome predict beans.polytome - --format jsonl");
  PredictOptions& options = arguments.predict;
  add_model_and_data(*command, arguments, options.threads);
  command->add_option("-o,--output", arguments.output, "Write here, not to standard output.")
      ->type_name("FILE");
  command->add_option("--format", "Default: csv.")
      ->type_name("csv|jsonl")
      ->check(CLI::IsMember({"csv", "jsonl"}))
      ->each([&options](const std::string& format) {
        if (format == "jsonl") options.format = PredictOptions::Format::jsonl;
      });
  command->add_flag("--logits", options.logits,
                    "Write the scores whose softmax or sigmoid is the probability.");
  command->add_option("--top", options.top, "Write only the K likeliest classes.")
      ->type_name("K")
      ->check(CLI::Range(1, 1'000'000));
  command
      ->add_option(
          "--coverage", options.coverage,
          "Add a set of classes that holds the true one in this fraction of rows, such as 0.9.")
      ->type_name("X");
  command->add_flag("--per-class", options.per_class,
                    "Reach the coverage within each class, not only overall.");
  command
      ->add_option("--explain", options.explain, "Add the K columns that weighed most in each row.")
      ->type_name("K")
      ->check(CLI::Range(1, 1'000));
  command->add_option("--keep", options.keep, "Copy a column to the output. May be repeated.")
      ->type_name("COLUMN")
      ->allow_extra_args(false);
  return command;
}

CLI::App* add_scoring(CLI::App* command, Arguments& arguments) {
  add_model_and_data(*command, arguments, arguments.evaluate.threads);
  command
      ->add_option("--target", arguments.evaluate.target,
                   "The column of true labels, if its name differs from training's.")
      ->type_name("COLUMN")
      ->allow_extra_args(false);
  command->add_option("--label-separator", "What separates the labels in a column that lists them.")
      ->type_name("TEXT")
      ->each([&arguments](const std::string& text) { arguments.evaluate.label_separator = text; });
  return command;
}

CLI::App* with_json(CLI::App* command, Arguments& arguments) {
  command->add_flag("--json", arguments.json, "Print JSON.");
  return command;
}

CLI::App* with_page(CLI::App* command, Arguments& arguments) {
  command->add_option("-o,--output", arguments.output, "Where to save the page. Required.")
      ->type_name("FILE.html")
      ->required();
  return command;
}

CLI::App* add_report(CLI::App& app, Arguments& arguments) {
  CLI::App* command =
      add_command(app, "report", "Write a web page on how well a model does on labelled data.",
                  "  polytome report beans.polytome test.csv -o report.html\n"
                  "  polytome report scans.polytome patients.csv --no-rows -o to-share.html");
  command->add_flag("--no-rows", arguments.no_rows, no_rows_help);
  return with_page(add_scoring(command, arguments), arguments);
}

CLI::App* add_lab(CLI::App& app, Arguments& arguments) {
  CLI::App* command =
      add_command(app, "lab", "Write an interactive web page that shows what softmax does.",
                  "  polytome lab -o lab.html");
  command->add_option("--seed", arguments.seed, "Decides the first weights of the page's network.")
      ->type_name("N");
  return with_page(command, arguments);
}

CLI::App* add_evaluate(CLI::App& app, Arguments& arguments) {
  return add_scoring(
      add_command(app, "evaluate", "Score a model on labelled data.",
                  "  polytome evaluate beans.polytome test.csv\n"
                  "  polytome evaluate beans.polytome test.csv --json | jq .accuracy"),
      arguments);
}

CLI::App* add_importance(CLI::App& app, Arguments& arguments) {
  return add_scoring(
      add_command(app, "importance", "Rank the columns by how much shuffling each one hurts.",
                  "  polytome importance beans.polytome test.csv"),
      arguments);
}

CLI::App* add_inspect(CLI::App& app, Arguments& arguments) {
  CLI::App* command = add_command(app, "inspect", "Describe a model file.",
                                  "  polytome inspect beans.polytome\n"
                                  "  polytome inspect beans.polytome --json | jq .classes");
  command->add_option("MODEL", arguments.model, "A model file.")->required();
  command->add_flag("--json", arguments.json, "Print JSON, with the training history.");
  return command;
}

CLI::App* add_export(CLI::App& app, Arguments& arguments) {
  CLI::App* command = add_command(app, "export", "Write a model, with its preprocessing, as ONNX.",
                                  "  polytome export beans.polytome -o beans.onnx");
  command->add_option("MODEL", arguments.model, "A model file.")->required();
  command->add_option("-o,--output", arguments.output, "Where to save it. Required.")
      ->type_name("FILE.onnx")
      ->required();
  command
      ->add_option("--backbone", arguments.options.backbone,
                   "The ONNX file that the model was trained with, if any.")
      ->type_name("FILE");
  return command;
}

CLI::App* add_serve(CLI::App& app, server::Settings& settings) {
  CLI::App* command =
      add_command(app, "serve", "Answer predictions over HTTP.",
                  "  polytome serve beans.polytome --port 8080\n"
                  "  polytome serve beans.polytome --host 0.0.0.0 --token-file token.txt\n\n"
                  "SIGHUP reloads the model. SIGTERM and Ctrl-C finish the requests in hand.");
  server::add_settings(*command, settings);
  return command;
}

int complain(const std::string& message, int status) {
  static_cast<void>(std::fputs(fmt::format("polytome: {}\n", message).c_str(), stderr));
  return status;
}

int run(int argc, char** argv) {
  CLI::App app("Train and use softmax regression and dense networks.", "polytome");
  app.formatter(std::make_shared<Formatter>());
  app.set_help_flag("-h,--help", "Print this help.");
  app.set_version_flag("--version", fmt::format("polytome {} ({})", version(), simd_target()));
  app.require_subcommand(0, 1);
  Arguments arguments;
  server::Settings checked;  // These are only validated here; the server parses them again.
  const std::map<CLI::App*, std::function<int(const Arguments&)>> commands{
      {add_train(app, arguments), run_train},
      {add_predict(app, arguments), run_predict},
      {with_json(add_evaluate(app, arguments), arguments), run_evaluate},
      {with_json(add_importance(app, arguments), arguments), run_importance},
      {add_report(app, arguments), run_report},
      {add_lab(app, arguments), run_lab},
      {add_inspect(app, arguments), run_inspect},
      {add_export(app, arguments), run_export},
      {add_serve(app, checked),
       [&](const Arguments& /*arguments*/) { return run_server(argv + 1); }},
      {app.add_subcommand("manual", "Print the man page."),
       [&](const Arguments& /*arguments*/) { return print(man_page(app)); }},
      {app.add_subcommand("completion", "Print the completion script for bash."),
       [&](const Arguments& /*arguments*/) { return print(bash_completion(app)); }},
      {app.add_subcommand("options", "Print the training options as a Markdown page."),
       run_options}};
  app.footer(
      "Examples:\n"
      "  polytome train train.csv -o model.polytome\n"
      "  polytome evaluate model.polytome test.csv\n"
      "  polytome predict model.polytome new.csv -o predictions.csv\n\n"
      "'polytome train --help' lists a command's options.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    return complain(fmt::format("{}\nSee 'polytome {}--help'.", error.what(),
                                chosen.empty() ? "" : chosen[0]->get_name() + ' '),
                    wrong_call);
  }
  if (app.get_subcommands().empty()) return complain("give a command\n\n" + app.help(), wrong_call);
  return commands.at(app.get_subcommands()[0])(arguments);
}

}  // namespace
}  // namespace polytome::cli

int main(int argc, char** argv) {
  using namespace polytome::cli;
  try {
    return run(argc, argv);
  } catch (const polytome::UsageError& error) {
    return complain(with_flags(error.what()), wrong_call);
  } catch (const polytome::Interrupted& error) {
    return complain(error.what(), deferred_exit_status());
  } catch (const std::bad_alloc&) {
    return complain("out of memory; use less data, smaller layers or a smaller batch", failed);
  } catch (const std::exception& error) {
    return complain(with_flags(error.what()), failed);
  }
}
