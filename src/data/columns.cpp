#include "data/columns.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/fail.hpp"
#include "base/text.hpp"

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

/// pandas and R write their row names under an empty header.
bool has_row_names(const Header& header) { return header.columns.front().empty(); }

Indices all_but(const Header& header, const Indices& excluded) {
  std::vector<bool> taken(header.columns.size());
  for (const std::size_t column : excluded) taken[column] = true;
  Indices rest;
  for (std::size_t i = has_row_names(header) ? 1 : 0; i < taken.size(); ++i) {
    if (!taken[i]) rest.push_back(i);
  }
  return rest;
}

/// The columns with exactly these names.
Indices find_names(const Header& header, std::span<const std::string> names,
                   std::vector<std::string>& missing) {
  std::unordered_map<std::string_view, std::size_t> by_name;
  for (std::size_t i = 0; i < header.columns.size(); ++i) by_name.emplace(header.columns[i], i);
  Indices found;
  for (const std::string& name : names) {
    if (const auto match = by_name.find(name); match != by_name.end()) {
      found.push_back(match->second);
    } else {
      missing.push_back(name);
    }
  }
  return found;
}

Indices usual_targets(const Header& header) {
  return columns_where(header, [](std::string_view name) {
    return equal_ignoring_case(name, "label") || equal_ignoring_case(name, "target") ||
           equal_ignoring_case(name, "class");
  });
}

Indices prefixed_targets(const Header& header) {
  return columns_where(header, [](std::string_view name) {
    return equal_ignoring_case(name.substr(0, 6), "label_");
  });
}

Indices default_targets(const Header& header, std::optional<std::size_t> weight) {
  if (!header.why_no_labels.empty()) throw DataError(header.why_no_labels);
  Indices usual = usual_targets(header);
  Indices prefixed = prefixed_targets(header);
  if (usual.size() + (prefixed.empty() ? 0 : 1) > 1) {
    usual.insert(usual.end(), prefixed.begin(), prefixed.end());
    fail("{}: several columns could be the target ({}); choose with `target`", header.source,
         quote_some(names_of(header, usual)));
  }
  if (!usual.empty()) return usual;
  if (!prefixed.empty()) return prefixed;
  const std::size_t last = header.columns.size() - 1;
  return {weight == last && last > 0 ? last - 1 : last};
}

std::optional<std::size_t> find_weight(const Header& header,
                                       const std::optional<std::string>& name) {
  if (!name) return std::nullopt;
  const Indices found = find_columns(header, {&*name, 1});
  if (found.size() > 1) fail<UsageError>("`weight` must name one column, not {}", found.size());
  return found.front();
}

}  // namespace

Selection Columns::selection() const {
  Selection selection{features, targets};
  if (weight) selection.texts.push_back(*weight);
  return selection;
}

Indices find_columns(const Header& header, std::span<const std::string> patterns) {
  Indices found;
  std::vector<bool> taken(header.columns.size());
  for (const std::string& pattern : patterns) {
    Indices matches = columns_where(header, [&](const auto& name) { return name == pattern; });
    if (matches.empty()) {
      matches = columns_where(header, [&](const std::string& name) {
        return fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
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

Columns choose_columns(const Header& header, std::span<const std::string> targets,
                       const std::optional<std::string>& weight, const Notes& note) {
  Columns columns{.weight = find_weight(header, weight)};
  columns.targets =
      targets.empty() ? default_targets(header, columns.weight) : find_columns(header, targets);
  if (columns.weight && std::ranges::count(columns.targets, *columns.weight) > 0) {
    fail<UsageError>("column {} cannot be both `target` and `weight`", quote(*weight));
  }
  columns.features = all_but(header, columns.selection().texts);
  if (columns.features.empty()) {
    fail("{} has no feature columns beside the target {}; columns are separated by commas",
         header.source, quote_some(names_of(header, columns.targets)));
  }
  if (header.image_shape.empty()) {
    note(fmt::format("Target: {}", quote_some(names_of(header, columns.targets))));
  }
  if (has_row_names(header)) note("Left out the unnamed first column, which holds row names");
  return columns;
}

Schema schema_of(const Header& header, const Columns& columns) {
  Schema schema{.shape = header.image_shape, .target_names = names_of(header, columns.targets)};
  if (schema.shape.empty()) {
    schema.shape = {columns.features.size()};
    schema.feature_names = names_of(header, columns.features);
  }
  return schema;
}

Indices match_features(const Header& header, const ModelParts& model, Indices others) {
  const Schema& schema = model.schema;
  const std::size_t count = model.encoder.centers.size();
  if (!schema.feature_names.empty() && header.image_shape.empty()) {
    std::vector<std::string> missing;
    Indices found = find_names(header, schema.feature_names, missing);
    if (!missing.empty()) {
      fail("{} lacks {} that the model needs: {}; its columns are {}", header.source,
           count_of(missing.size(), "column"), quote_some(missing), quote_some(header.columns));
    }
    return found;
  }
  if (schema.shape.size() > 1 && header.image_shape.size() > 1 &&
      schema.shape != header.image_shape) {
    fail("{} has images of {}, but the model was trained on {}", header.source,
         fmt::join(header.image_shape, " x "), fmt::join(schema.shape, " x "));
  }
  for (const Indices& targets : {usual_targets(header), prefixed_targets(header)}) {
    others.insert(others.end(), targets.begin(), targets.end());
  }
  if (Indices rest = all_but(header, others); rest.size() == count) return rest;
  if (Indices all = all_but(header, {}); all.size() == count && usual_targets(header).empty()) {
    return all;
  }
  fail("{} has {}, but the model reads {}, by position", header.source,
       count_of(all_but(header, others).size(), "feature"), with_commas(count));
}

Columns match_columns(const Header& header, const ModelParts& model,
                      std::span<const std::string> targets,
                      const std::optional<std::string>& weight) {
  Columns columns{.weight = find_weight(header, weight)};
  const bool multilabel = model.task == Task::multilabel;
  if (!targets.empty()) {
    columns.targets = find_columns(header, targets);
  } else {
    std::vector<std::string> missing;
    columns.targets =
        find_names(header, multilabel ? model.classes : model.schema.target_names, missing);
    const bool named = !model.schema.target_names.empty() && !model.schema.feature_names.empty() &&
                       header.image_shape.empty();
    if (!missing.empty() && named) {
      fail("{} lacks the target {}; name the true labels' columns with `target`", header.source,
           quote_some(missing));
    }
    if (columns.targets.empty()) columns.targets = default_targets(header, columns.weight);
  }
  const std::size_t wanted = multilabel ? model.classes.size() : 1;
  if (columns.targets.size() != wanted) {
    fail("{}: the model needs {}, but found {}; choose with `target`", header.source,
         count_of(wanted, "target column"), quote_some(names_of(header, columns.targets)));
  }
  // Labels that have the model's names go by name, in whatever order they were given.
  if (std::vector<std::string> missing; multilabel) {
    Indices by_name = find_names(header, model.classes, missing);
    if (missing.empty() && std::ranges::is_permutation(by_name, columns.targets)) {
      columns.targets = std::move(by_name);
    }
  }
  columns.features = match_features(header, model, columns.selection().texts);
  return columns;
}

}  // namespace polytome
