#include "load/columns.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "load/column_types.hpp"
#include "options/spelling.hpp"

namespace polytome {
namespace {

using Indices = std::vector<std::size_t>;

std::vector<std::string> names_of(const Header& header, const Indices& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const std::size_t column : columns) names.push_back(header.columns[column]);
  return names;
}

template <class Predicate>
Indices columns_where(const Header& header, const Predicate& predicate) {
  Indices found;
  for (std::size_t i = 0; i < header.columns.size(); ++i) {
    if (predicate(header.columns[i])) found.push_back(i);
  }
  return found;
}

/// Returns the columns that can be read, without the `excluded` ones.
Indices all_but(const Header& header, const Indices& excluded) {
  std::vector<bool> taken(header.columns.size());
  for (const std::size_t column : excluded) taken[column] = true;
  Indices rest;
  for (std::size_t i = 0; i < taken.size(); ++i) {
    if (!taken[i] && !header.columns[i].empty()) rest.push_back(i);
  }
  return rest;
}

/// Finds the column with each name or, failing that, the only one with the same loose_key.
Indices find_names(const Header& header, std::span<const std::string> names,
                   std::vector<std::string>& missing) {
  constexpr std::size_t none = -1;
  std::unordered_map<std::string_view, std::size_t> by_name;
  for (std::size_t i = 0; i < header.columns.size(); ++i) by_name.emplace(header.columns[i], i);
  Indices found;
  Indices exact;
  for (const std::string& name : names) {
    const auto match = by_name.find(name);
    found.push_back(match == by_name.end() ? none : exact.emplace_back(match->second));
  }
  if (exact.size() == names.size()) return found;

  std::unordered_map<std::string, std::size_t> by_key;
  for (const std::size_t i : all_but(header, exact)) {
    const auto [entry, fresh] = by_key.emplace(loose_key(header.columns[i]), i);
    if (!fresh) entry->second = none;
  }
  for (std::size_t k = 0; k < names.size(); ++k) {
    const auto like = found[k] == none ? by_key.find(loose_key(names[k])) : by_key.end();
    if (like != by_key.end()) found[k] = std::exchange(like->second, none);
    if (found[k] == none) missing.push_back(names[k]);
  }
  std::erase(found, none);
  return found;
}

/// Returns the columns at the positions that `role` had in training. The header must have as many
/// columns as training's, or as many without the unused ones, the targets or both.
std::optional<Indices> by_role(const Header& header, const Schema& schema, Schema::Role role,
                               bool has_targets) {
  const Indices readable = all_but(header, {});
  for (const std::string_view absent : {"", "t", "t-", "-"}) {
    std::string roles = schema.roles;
    std::erase_if(roles, [&](char c) { return absent.contains(c); });
    if (roles.size() != readable.size() || (has_targets && absent.starts_with('t'))) continue;
    Indices found;
    for (std::size_t i = 0; i < roles.size(); ++i) {
      if (roles[i] == role) found.push_back(readable[i]);
    }
    return found;
  }
  return std::nullopt;
}

Indices usual_targets(const Header& header) { return columns_where(header, is_usual_target); }

Indices prefixed_targets(const Header& header) {
  return columns_where(header, [](std::string_view name) {
    return equal_ignoring_case(name.substr(0, 6), "label_");
  });
}

Indices default_targets(const Header& header, const Columns& columns) {
  if (!header.why_no_labels.empty()) throw DataError(header.why_no_labels);
  Indices usual = usual_targets(header);
  Indices prefixed = prefixed_targets(header);
  if (usual.size() + (prefixed.empty() ? 0 : 1) > 1) {
    usual.append_range(prefixed);
    fail("{}: several columns could be the target ({}); choose with `target`", header.source,
         quote_some(names_of(header, usual)));
  }
  if (!usual.empty()) return usual;
  if (!prefixed.empty()) return prefixed;
  Indices spoken_for;
  for (const auto& column : {columns.weight, columns.group, columns.time, header.picture_column}) {
    if (column) spoken_for.push_back(*column);
  }
  const Indices rest = all_but(header, spoken_for);
  if (rest.empty()) fail("{} has no column for the target", header.source);
  return {rest.back()};
}

std::optional<std::size_t> find_one(const Header& header, const std::optional<std::string>& name,
                                    std::string_view option) {
  if (!name) return std::nullopt;
  const Indices found = find_columns(header, {&*name, 1});
  if (found.size() > 1) fail<UsageError>("`{}` must name one column, not {}", option, found.size());
  return found.front();
}

void append(Indices& to, const Indices& more) { to.append_range(more); }

Indices targets_and_weight(const Columns& columns) {
  Indices taken = columns.targets;
  if (columns.weight) taken.push_back(*columns.weight);
  return taken;
}

/// Returns the type that the options give each column, if any.
std::vector<std::optional<ColumnType>> given_types(const Header& header, const Options& options) {
  std::vector<std::optional<ColumnType>> types(header.columns.size());
  for (const std::string& entry : options.type) {
    const std::size_t sign = entry.rfind('=');
    const auto type = parse_word<ColumnType>(std::string_view(entry).substr(sign + 1));
    if (sign == std::string::npos || !type) {
      fail<UsageError>("`type` takes COLUMN={}, not {}", fmt::join(spellings<ColumnType>, "|"),
                       quote(entry));
    }
    for (const std::size_t j : find_columns(header, std::array{entry.substr(0, sign)}))
      types[j] = type;
  }
  for (const std::size_t j : find_columns(header, options.drop)) types[j] = ColumnType::identifier;
  return types;
}

Indices match_by_position(const Header& header, const Schema& schema, Indices others,
                          bool has_targets) {
  const std::size_t count = schema.feature_count();
  if (schema.shape.size() > 1 && header.image_shape.size() > 1 &&
      schema.shape != header.image_shape) {
    fail("{} has images of {}, but the model was trained on {}", header.source,
         fmt::join(header.image_shape, " x "), fmt::join(schema.shape, " x "));
  }
  const auto placed = by_role(header, schema, Schema::feature, has_targets);
  if (placed && (!has_targets || std::ranges::find_first_of(*placed, others) == placed->end()) &&
      std::ranges::find_first_of(*placed, usual_targets(header)) == placed->end()) {
    return *placed;
  }
  append(others, usual_targets(header));
  append(others, prefixed_targets(header));
  if (Indices rest = all_but(header, others); rest.size() == count) return rest;
  if (Indices all = all_but(header, {});
      all.size() == count && usual_targets(header).empty() && !has_targets) {
    return all;
  }
  fail("{} has {}, but the model reads {}, by position{}", header.source,
       count_of(all_but(header, others).size(), "feature"), with_commas(count),
       schema.has_names() ? ", since the file has no header" : "");
}

Indices match_features(const Header& header, const ModelParts& model, Indices others,
                       bool has_targets, const Notes& notes) {
  const Schema& schema = model.schema;
  if (header.pictures) return {};
  if (header.sparse) {
    if (std::ranges::any_of(model.encoder.columns, is_textual, &ColumnEncoding::type)) {
      fail("{} is a LIBSVM file, but the model reads a table with text in it", header.source);
    }
    return {};
  }
  if (!schema.has_names() || !header.named) {
    Indices found = match_by_position(header, schema, std::move(others), has_targets);
    if (schema.has_names() && header.image_shape.empty()) {
      notes.warn("{} has no header, so its columns are taken in the order of training",
                 header.source);
    }
    return found;
  }
  std::vector<std::string> missing;
  Indices found = find_names(header, schema.feature_names, missing);
  if (!missing.empty()) {
    fail("{} lacks {} that the model needs: {}; its columns are {}", header.source,
         count_of(missing.size(), "column"), quote_some(missing), quote_some(header.columns));
  }
  return found;
}

/// Returns the columns of this file that hold the model's own targets.
Indices match_targets(const Header& header, const ModelParts& model, const Columns& columns,
                      bool one_column) {
  const Schema& schema = model.schema;
  if (header.pictures && !header.why_no_labels.empty()) throw DataError(header.why_no_labels);
  std::vector<std::string> missing;
  Indices found = find_names(header, one_column ? schema.target_names : model.classes, missing);
  if (schema.has_names() && header.named && !header.sparse && !missing.empty()) {
    fail("{} lacks the target {}; name the true labels' columns with `target`", header.source,
         quote_some(missing));
  }
  if (!header.named) found = by_role(header, schema, Schema::target, true).value_or(Indices());
  return found.empty() ? default_targets(header, columns) : found;
}

}  // namespace

Indices find_columns(const Header& header, std::span<const std::string> patterns) {
  Indices found;
  std::vector<bool> taken(header.columns.size());
  for (const std::string& pattern : patterns) {
    std::vector<std::string> missing;
    Indices matches = find_names(header, {&pattern, 1}, missing);
    if (matches.empty()) {
      matches = columns_where(header, [&](const std::string& name) {
        return !name.empty() && fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
      });
    }
    if (matches.empty()) {
      fail("{} has no column {}; its columns are {}", header.source, quote(pattern),
           quote_some(header.columns, 20));
    }
    for (const std::size_t column : matches) {
      if (!taken[column]) found.push_back(column);
      taken[column] = true;
    }
  }
  return found;
}

Columns choose_columns(const Header& header, const Options& options, bool has_targets) {
  Columns columns{.weight = find_one(header, options.weight, "weight"),
                  .group = find_one(header, options.group, "group"),
                  .time = find_one(header, options.time, "time")};
  if (has_targets) {
    columns.targets = options.target.empty() ? default_targets(header, columns)
                                             : find_columns(header, options.target);
  }
  for (const auto& [column, option] :
       {std::pair(columns.weight, "weight"), {columns.group, "group"}, {columns.time, "time"}}) {
    if (column && std::ranges::contains(columns.targets, *column)) {
      fail<UsageError>("column {} cannot be both `target` and `{}`", quote(header.columns[*column]),
                       option);
    }
  }
  const auto types = given_types(header, options);
  if (std::ranges::any_of(columns.targets,
                          [&](std::size_t j) { return types[j] == ColumnType::identifier; })) {
    fail<UsageError>("the target {} is left out by `drop`; choose another with `target`",
                     quote_some(names_of(header, columns.targets)));
  }
  columns.has_given_classes =
      columns.targets.size() == 1 && types[columns.targets[0]] == ColumnType::category;
  if (header.pictures) return columns;
  columns.features = all_but(header, targets_and_weight(columns));
  std::erase_if(columns.features, [&](std::size_t j) {
    return types[j] == ColumnType::identifier || j == columns.group;
  });
  if (columns.features.empty() && !header.sparse) {
    fail(
        "{} has no feature columns among {}; columns are separated by commas, semicolons, tabs or "
        "pipes, or by `delimiter`",
        header.source, quote_some(header.columns));
  }
  return columns;
}

Indices match_features(const Header& header, const ModelParts& model, Indices others,
                       const Notes& notes) {
  return match_features(header, model, std::move(others), false, notes);
}

Columns match_columns(const Header& header, const ModelParts& model,
                      std::span<const std::string> targets,
                      const std::optional<std::string>& weight, bool lists, const Notes& notes) {
  Columns columns{.weight = find_one(header, weight, "weight")};
  const bool multilabel = model.task == Task::multilabel && !lists;
  columns.targets = targets.empty() ? match_targets(header, model, columns, !multilabel)
                                    : find_columns(header, targets);
  const std::size_t wanted = multilabel ? model.classes.size() : 1;
  if (columns.targets.size() != wanted) {
    fail("{}: the model needs {}, but found {}; choose with `target`{}", header.source,
         count_of(wanted, "target column"), quote_some(names_of(header, columns.targets)),
         multilabel ? ", or give `label_separator`" : "");
  }
  // Label columns that have the model's names are matched by name, whatever their order.
  if (std::vector<std::string> missing; multilabel) {
    Indices by_name = find_names(header, model.classes, missing);
    if (missing.empty() && std::ranges::is_permutation(by_name, columns.targets)) {
      columns.targets = std::move(by_name);
    }
  }
  columns.features = match_features(header, model, targets_and_weight(columns), true, notes);
  return columns;
}

std::vector<TableColumn> plan_columns(const Header& header, std::span<const std::size_t> features,
                                      const Options& options) {
  const auto types = given_types(header, options);
  std::vector<TableColumn> columns;
  for (const std::size_t j : features) {
    const bool in_texts = types[j] ? is_textual(*types[j]) : !header.hints[j].numeric;
    columns.push_back(
        {header.columns[j], j, header.hints[j], types[j], in_texts, 0, types[j].has_value()});
  }
  return columns;
}

std::vector<TableColumn> model_columns(const Header& header, std::span<const std::size_t> features,
                                       const Encoder& encoder) {
  std::vector<TableColumn> columns;
  for (const std::size_t j : features) {
    const ColumnType type =
        encoder.columns.empty() ? ColumnType::number : encoder.columns[columns.size()].type;
    columns.push_back({header.columns[j], j, header.hints[j], type, is_textual(type)});
  }
  return columns;
}

Selection select_columns(std::span<TableColumn> columns) {
  Selection selection;
  for (TableColumn& column : columns) {
    Indices& slots = column.in_texts ? selection.texts : selection.numbers;
    column.slot = slots.size();
    slots.push_back(column.position);
  }
  return selection;
}

}  // namespace polytome
