#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "options/resolve.hpp"
#include "options/spelling.hpp"
#include "options/table.hpp"

namespace polytome {
namespace {

template <class T>
constexpr bool is_number = std::is_same_v<T, std::int64_t> || std::is_same_v<T, double>;

template <class T>
bool is_set(const std::optional<T>& value) {
  return value.has_value();
}

template <class T>
bool is_set(const std::vector<T>& values) {
  return !values.empty();
}

bool is_set(const Options& options, const OptionRow& row) {
  return std::visit([&](auto member) { return is_set(options.*member); }, row.member);
}

template <class Member>
std::string accepted_values(const OptionRow& row, Member Options::* /*member*/) {
  using T = Member::value_type;
  if constexpr (std::is_enum_v<T>) {
    return fmt::format("{}", fmt::join(spellings<T>, "|"));
  } else if constexpr (is_number<T>) {
    const char* noun = std::is_same_v<T, double> ? "a number" : "a whole number";
    if (std::is_same_v<Member, std::vector<T>>) noun = "whole numbers, with commas between,";
    const Range& range = row.range;
    if (range.high > 1e9) return fmt::format("{} from {}", noun, range.low);
    return fmt::format("{} from {} to {}{}", noun, range.low,
                       range.ends == Range::Ends::open_above ? "below " : "", range.high);
  } else {
    return std::is_same_v<T, bool> ? "true|false" : "text";
  }
}

std::string accepted_values(const OptionRow& row) {
  return std::visit([&](auto member) { return accepted_values(row, member); }, row.member);
}

[[noreturn]] void refuse(const OptionRow& row, std::string_view text) {
  fail<UsageError>("`{}` takes {}, not {}", row.name, accepted_values(row), quote(text));
}

template <class T>
T parse(const OptionRow& row, std::string_view text) {
  std::optional<T> value;
  if constexpr (std::is_enum_v<T>) {
    value = parse_word<T>(text);
  } else if constexpr (std::is_same_v<T, bool>) {
    if (text == "true" || text == "false") value = text == "true";
  } else if constexpr (std::is_same_v<T, double>) {
    value = parse_number(text);
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value.emplace());
    if (error != std::errc() || end != text.end()) value.reset();
  } else {
    value = text;
  }
  if (!value) refuse(row, text);
  return *value;
}

template <class T>
void assign(const OptionRow& row, std::string_view text, std::optional<T>& value) {
  value = parse<T>(row, text);
}

void assign(const OptionRow& /*row*/, std::string_view text, std::vector<std::string>& values) {
  values.emplace_back(text);
}

void assign(const OptionRow& row, std::string_view text, std::vector<std::int64_t>& values) {
  values.clear();
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    values.push_back(parse<std::int64_t>(row, trimmed(text.substr(start, end - start))));
    start = end + 1;
  }
}

template <class T>
void check_range(const OptionRow& row, const T& value) {
  if constexpr (is_number<T>) {
    const auto number = static_cast<double>(value);
    const bool open = row.range.ends == Range::Ends::open_above;
    // Kernels use float32, so a fraction must still be below 1 after rounding.
    if (!(number >= row.range.low && number <= row.range.high) ||
        (open && static_cast<float>(number) == row.range.high)) {
      refuse(row, fmt::format("{}", value));
    }
  }
}

template <class T>
void check_range(const OptionRow& row, const std::optional<T>& value) {
  if (value) check_range(row, *value);
}

template <class T>
void check_range(const OptionRow& row, const std::vector<T>& values) {
  for (const T& value : values) check_range(row, value);
}

/// Returns what the scope requires but this run lacks, or nothing if the scope applies.
std::optional<std::string_view> unmet(Scope scope, const Options& options,
                                      const Circumstances& circumstances) {
  const auto unless = [](bool met, std::string_view need) {
    return met ? std::nullopt : std::optional(need);
  };
  const std::optional<Optimizer> optimizer = options.optimizer;
  const bool automatic = options.model == ModelKind::automatic;
  const bool linear = options.model == ModelKind::linear;
  const bool minibatch = optimizer && optimizer != Optimizer::lbfgs;
  const bool sgd = optimizer == Optimizer::sgd;
  const bool rmsprop = optimizer == Optimizer::rmsprop;
  switch (scope) {
    case Scope::any: return std::nullopt;
    case Scope::table:
      return unless((circumstances.from_file || circumstances.from_frame) && !circumstances.start,
                    "a new model of a file or a frame");
    case Scope::reading:
    case Scope::file: return unless(circumstances.from_file, "data in a file");
    case Scope::fresh: return unless(!circumstances.start, "a new model");
    case Scope::validated:
      return unless(circumstances.from_file && (automatic || minibatch) &&
                        !circumstances.has_validation && !circumstances.start,
                    "a new automatic model or network that holds out rows of a file");
    case Scope::automatic: return unless(automatic, "the automatic model (`model` auto)");
    case Scope::crossed:
      return unless(automatic && !circumstances.has_validation,
                    "the automatic model without separate validation data");
    case Scope::network:
      return unless(options.model == ModelKind::mlp && !circumstances.start,
                    "a new network (`model` mlp)");
    case Scope::linear: return unless(linear, "softmax regression (`model` linear)");
    case Scope::full_batch:
      return unless(optimizer == Optimizer::lbfgs, "`model` linear with `optimizer` lbfgs");
    case Scope::minibatch:
      return unless(minibatch, "minibatch training (`model` mlp, or an `optimizer` such as adam)");
    case Scope::momentum: return unless(sgd || rmsprop, "`optimizer` sgd or rmsprop");
    case Scope::sgd: return unless(sgd, "`optimizer` sgd");
    case Scope::adam: return unless(minibatch && !sgd && !rmsprop, "`optimizer` adam or adamw");
    case Scope::rmsprop: return unless(rmsprop, "`optimizer` rmsprop");
    case Scope::adaptive: return unless(minibatch && !sgd, "`optimizer` adam, adamw or rmsprop");
    case Scope::split:
      return unless(minibatch && !circumstances.has_validation,
                    "minibatch training without separate validation data");
  }
  return std::nullopt;
}

/// Returns the kind of model that the given options imply.
ModelKind implied_model(const Options& options) {
  const auto sets_any = [&](auto belongs) {
    return std::ranges::any_of(option_table(), [&](const OptionRow& row) {
      return belongs(row.scope) && is_set(options, row);
    });
  };
  if (!options.hidden.empty()) return ModelKind::mlp;
  if (options.optimizer == Optimizer::lbfgs ||
      sets_any([](Scope scope) { return scope == Scope::linear || scope == Scope::full_batch; })) {
    return ModelKind::linear;
  }
  const bool network =
      options.optimizer || sets_any([](Scope scope) { return scope >= Scope::network; });
  return network ? ModelKind::mlp : ModelKind::automatic;
}

void check_automatic(const Options& options) {
  if (options.optimizer) fail<UsageError>("`optimizer` applies only to `model` linear or mlp");
  if (options.min_recall && !options.positive)
    fail<UsageError>("`min_recall` needs the class, as `positive`");
}

void choose_model(Options& options, const Circumstances& circumstances) {
  if (circumstances.start &&
      (circumstances.start == ModelKind::automatic || options.model == ModelKind::automatic)) {
    fail<UsageError>("an automatic model is trained in one go, so it cannot continue from another");
  }
  if (circumstances.start && options.model == ModelKind::linear &&
      circumstances.start != options.model) {
    fail<UsageError>("`model` is linear, but the model to continue from has hidden layers");
  }
  if (!options.model) options.model = circumstances.start.value_or(implied_model(options));
  if (options.model == ModelKind::automatic) return check_automatic(options);
  const bool linear = options.model == ModelKind::linear;
  if (!options.optimizer) options.optimizer = linear ? Optimizer::lbfgs : Optimizer::adam;
  if (options.optimizer == Optimizer::lbfgs && !linear) {
    fail<UsageError>("`optimizer` lbfgs applies only to softmax regression (`model` linear)");
  }
}

void fill_optimizer_defaults(Options& options) {
  if (!options.optimizer || options.optimizer == Optimizer::lbfgs) return;
  const bool sgd = options.optimizer == Optimizer::sgd;
  if (!options.learning_rate) options.learning_rate = sgd ? 0.01 : 0.001;
  if (!options.weight_decay)
    options.weight_decay = options.optimizer == Optimizer::adamw ? 0.01 : 0;
  if (!options.momentum && (sgd || options.optimizer == Optimizer::rmsprop)) {
    options.momentum = sgd ? 0.9 : 0;
  }
}

template <class T>
nlohmann::ordered_json json_of(const std::optional<T>& value) {
  if constexpr (std::is_enum_v<T>) {
    return spell(*value);
  } else if constexpr (std::is_same_v<T, double>) {
    if (std::isinf(*value)) return "inf";
    return *value;
  } else {
    return *value;
  }
}

template <class T>
nlohmann::ordered_json json_of(const std::vector<T>& values) {
  return values;
}

}  // namespace

void Options::set(std::string_view name, std::string_view text) {
  const auto table = option_table();
  const auto row = std::ranges::find(table, name, &OptionRow::name);
  if (row == table.end()) fail<UsageError>("there is no option {}", quote(name));
  std::visit([&](auto member) { assign(*row, text, this->*member); }, row->member);
}

std::vector<OptionInfo> describe_options() {
  std::vector<OptionInfo> all;
  for (const OptionRow& row : option_table()) {
    auto form = OptionInfo::Form::value;
    if (std::holds_alternative<std::optional<bool> Options::*>(row.member)) {
      form = OptionInfo::Form::flag;
    } else if (std::holds_alternative<std::vector<std::string> Options::*>(row.member)) {
      form = OptionInfo::Form::repeatable;
    }
    all.push_back({std::string(row.name), std::string(row.group), form, accepted_values(row),
                   std::string(row.default_text), std::string(row.help)});
  }
  return all;
}

Options resolve(Options options, const Circumstances& circumstances) {
  choose_model(options, circumstances);
  for (const OptionRow& row : option_table()) {
    const auto need = unmet(row.scope, options, circumstances);
    if (is_set(options, row)) {
      if (need) fail<UsageError>("`{}` applies only to {}", row.name, *need);
      std::visit([&](auto member) { check_range(row, options.*member); }, row.member);
    } else if (!need && !row.default_text.empty()) {
      options.set(row.name, row.default_text);
    }
  }
  fill_optimizer_defaults(options);
  if (options.resume == true && !options.checkpoint)
    fail<UsageError>("`resume` needs the file, as `checkpoint`");
  if (options.memory) bytes_in(*options.memory);
  if (options.precision != Precision::float32 && options.device != Device::cuda)
    fail<UsageError>("`precision` applies only to `device` cuda");
  return options;
}

std::size_t bytes_in(std::string_view size) {
  const std::size_t end = std::min(size.find_first_not_of("0123456789."), size.size());
  const std::string unit = loose_key(size.substr(end));
  const std::size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
  const bool known =
      power <= 4 && (unit.size() < 2 || unit.substr(1) == "b" || unit.substr(1) == "ib");
  const double bytes = known ? std::ldexp(parse_number(size.substr(0, end)).value_or(0),
                                          10 * static_cast<int>(power))
                             : 0;
  if (!(bytes >= 0x1p20 && bytes <= 0x1p60))
    fail<UsageError>("`memory` takes a size from 1M, such as 512M or 8G, not {}", quote(size));
  return static_cast<std::size_t>(bytes);
}

void check_read_options(const ReadOptions& options) {
  if (const auto& text = options.delimiter;
      text && *text != "tab" &&
      (text->size() != 1 || !std::string_view(",;\t|:~^!#&/").contains(text->front()))) {
    fail<UsageError>("`delimiter` takes tab, or one of , ; | : ~ ^ ! # & /");
  }
  if (options.index_base.value_or(0) != 0 && options.index_base != 1) {
    fail<UsageError>("`index_base` takes 0 or 1");
  }
}

std::string options_json(const Options& options) {
  auto json = nlohmann::ordered_json::object();
  for (const OptionRow& row : option_table()) {
    if (!is_set(options, row) || row.scope == Scope::reading || row.name == "backbone" ||
        (row.group == "Run" && row.name != "seed"))
      continue;
    json[std::string(row.name)] =
        std::visit([&](auto member) { return json_of(options.*member); }, row.member);
  }
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace polytome
