#include "model/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "images/featurizer.hpp"
#include "load/column_types.hpp"
#include "model/encoder_file.hpp"
#include "model/member_kind.hpp"
#include "model/wording.hpp"
#include "store/migrations.hpp"

namespace polytome {
namespace {

std::size_t parameter_count(const ModelParts& model) {
  std::size_t count = 0;
  for (const Member& member : model.members) count += kind_of(member).parameter_count(member);
  return count;
}

std::string describe_ending(const History& history) {
  const std::size_t count = history.epochs.size();
  const bool full_batch = count > 0 && !history.epochs[0].learning_rate;
  const std::string length = count_of(count, full_batch ? "iteration" : "epoch");
  switch (history.outcome) {
    case Outcome::converged: return "Converged in " + length;
    case Outcome::not_converged:
      return "Did not converge in " + length +
             " (lower `C`, let `scale` be auto, or raise `max_iterations`)";
    case Outcome::no_optimum: return "Stopped after " + length + ", with no optimum to converge to";
    case Outcome::stopped_early: return "Stopped early after " + length;
    case Outcome::completed: return "Ran " + length;
    case Outcome::interrupted: return "Interrupted after " + length;
    case Outcome::untrained: break;
  }
  return "Not trained";
}

/// Turns "log_loss" into "Log loss".
std::string title_of(std::string name) {
  if (name == "micro_f1") return "Micro F1";
  std::ranges::replace(name, '_', ' ');
  if (!name.empty() && name[0] >= 'a' && name[0] <= 'z') name[0] += 'A' - 'a';
  return printable(name);
}

std::string describe_validation(const Validation& validation) {
  const auto decimal = [](double value) { return fmt::format("{:.4f}", value); };
  std::vector<Line> tried{{"Tried", "Log loss", "Share"}};
  for (const auto& [name, log_loss, weight] : validation.candidates) {
    tried.push_back({printable(name), decimal(log_loss), fmt::format("{:.0f}%", 100 * weight)});
  }
  std::vector<Line> scores{{"Held out", "Score", "95% interval", "Ignoring the features"}};
  for (const auto& [name, value, low, high, baseline] : validation.scores) {
    scores.push_back(
        {title_of(name), decimal(value), decimal(low) + " to " + decimal(high), decimal(baseline)});
  }
  std::string text =
      fmt::format("Validated on {}, by {}\n\n{}\n{}", count_of(validation.rows, "row"),
                  printable(validation.method), table_of(tried), table_of(scores));
  const auto loss = std::ranges::find(validation.scores, "log_loss", &Estimate::name);
  if (loss != validation.scores.end() && loss->high >= loss->baseline * 0.999) {
    text += "\nThese rows do not show that the model is better than ignoring the features.\n";
  }
  return text;
}

}  // namespace

ModelKind kind_of(const ModelParts& model) {
  if (!model.shares.empty()) return ModelKind::automatic;
  return model.members.size() == 1 && model.members[0].network().layers.size() == 1
             ? ModelKind::linear
             : ModelKind::mlp;
}

std::string describe_architecture(const ModelParts& model) {
  const auto describe = [&](const Member& member) {
    return kind_of(member).describe(member, model.task);
  };
  const Member& first = model.members[0];
  if (model.shares.empty()) return describe(first) + (model.members.size() > 1 ? " per label" : "");
  if (model.members.size() == 1 && !kind_of(first).noun(first))
    return (model.calibration.biases.empty() ? "" : "calibrated ") + describe(first);
  std::map<std::string_view, std::size_t> counts;
  std::vector<std::string> parts;
  for (const Member& member : model.members) {
    if (const auto noun = kind_of(member).noun(member)) {
      ++counts[*noun];
    } else {
      parts.push_back(describe(member));
    }
  }
  for (const auto& [noun, count] : counts) parts.insert(parts.begin(), count_of(count, noun));
  return fmt::format("a calibrated blend of {}", fmt::join(parts, " and "));
}

std::string describe_size(const ModelParts& model, std::size_t rows) {
  return fmt::format(
      "{}, {}, {}", count_of(rows, "row"), count_of(model.schema.feature_count(), "feature"),
      count_of(model.classes.size(), model.task == Task::multilabel ? "label" : "class"));
}

std::string describe_outcome(const ModelParts& model) {
  if (model.validation.rows > 0) {
    const bool has_rule = !model.decision.offsets.empty() || !model.decision.costs.empty();
    return describe_validation(model.validation) +
           (has_rule ? "\nThe model answers " + describe_decision(model) + ".\n" : "");
  }
  if (model.members.size() > 1) {
    const auto finished = std::ranges::count_if(model.members, [](const Member& member) {
      const Outcome outcome = member.history.outcome;
      return outcome != Outcome::untrained && outcome != Outcome::interrupted;
    });
    return fmt::format("Trained {} of {} networks to the end", finished, model.members.size());
  }
  const History& history = model.members[0].history;
  std::string text = describe_ending(history);
  if (history.kept_epoch == 0) return text;
  if (history.kept_epoch < history.epochs.size()) {
    text += fmt::format(" and kept epoch {}", history.kept_epoch);
  }
  const Epoch& kept = history.epochs[history.kept_epoch - 1];
  const char* accuracy = model.task == Task::multilabel ? "accuracy per label"
                         : model.decision.costs.empty() ? "accuracy"
                                                        : "accuracy of the likeliest class";
  text += fmt::format(": training loss {:.5g}, {} {:.4f}", kept.loss, accuracy, kept.accuracy);
  if (kept.validation_loss && kept.validation_accuracy) {
    text += fmt::format("; validation loss {:.5g}, {} {:.4f}", *kept.validation_loss, accuracy,
                        *kept.validation_accuracy);
  }
  return text;
}

std::string Model::to_text() const {
  const ModelParts& model = parts();
  const Schema& schema = model.schema;
  std::string text;
  const auto line = [&](std::string_view name, std::string_view value) {
    if (!value.empty()) text += fmt::format("{:<12}{}\n", name, value);
  };
  line("Model", fmt::format("{}, {}", describe_architecture(model),
                            count_of(parameter_count(model), "parameter")));
  line("Task", spell(model.task));
  line(model.task == Task::multilabel ? "Labels" : "Classes",
       fmt::format("{}: {}", with_commas(model.classes.size()), quote_some(model.classes, 20)));
  if (model.encoder.image) {
    line("Pictures", describe_image_encoding(*model.encoder.image));
  } else if (schema.feature_names.empty()) {
    line("Features", fmt::format("{}, {}", fmt::join(schema.shape, " x "),
                                 model.encoder.sparse ? "sparse" : "by position"));
  }
  std::vector<ColumnType> types(schema.feature_names.size());
  if (!types.empty())
    std::ranges::transform(model.encoder.columns, types.begin(), &ColumnEncoding::type);
  const char* title = "Features";
  for (const std::string& group : describe_types(schema.feature_names, types)) {
    line(std::exchange(title, ""), group);
  }
  line("Left out", quote_some(schema.unused_names));
  if (model.task != Task::multilabel) line("Target", quote_some(schema.target_names));
  line("Answers", describe_decision(model));
  if (model.validation.rows == 0) line("Training", describe_outcome(model));
  std::vector<std::string> options;
  const nlohmann::json given = parse_json(model.options);
  for (const auto& [name, value] : given.items()) {
    const std::string shown = value.is_string() ? value.get<std::string>() : value.dump();
    options.push_back(fmt::format("{}={}", printable(name), printable(shown)));
  }
  line("Options", fmt::format("{}", fmt::join(options, " ")));
  line("Format", fmt::format("version {}", model_version));
  if (model.validation.rows > 0) text += '\n' + describe_outcome(model);
  for (const std::string& caveat : describe_caveats(model)) text += '\n' + caveat + ".\n";
  return text;
}

std::string Model::to_json() const {
  const ModelParts& model = parts();
  Json members = Json::array();
  for (const Member& member : model.members) members.push_back(json_of(member));
  Json encoder = json_of(model.encoder);
  encoder["centers"] = model.encoder.centers;
  encoder["scales"] = model.encoder.scales;
  encoder["fills"] = model.encoder.fills;
  Json json{{"format_version", model_version},
            {"model", spell(kind_of(model))},
            {"task", spell(model.task)},
            {"classes", model.classes},
            {"features", feature_count()},
            {"parameters", parameter_count(model)},
            {"schema", json_of(model.schema)},
            {"encoder", std::move(encoder)},
            {"options", parse_json(model.options)},
            {"members", std::move(members)}};
  if (!model.shares.empty()) {
    json["shares"] = model.shares;
    json["calibration"] = {{"scale", model.calibration.scale},
                           {"biases", model.calibration.biases}};
  }
  json["decision"] = {{"offsets", model.decision.offsets},
                      {"costs", model.decision.costs},
                      {"rule", describe_decision(model)}};
  json["caveats"] = json_of(model.caveats);
  if (model.validation.rows > 0) json["validation"] = json_of(model.validation);
  return json.dump(2) + '\n';
}

}  // namespace polytome
