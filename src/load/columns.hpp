// Which columns of a file are features, targets and weights.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/notes.hpp"
#include "data/table.hpp"
#include "polytome/model.hpp"

namespace polytome {

struct Columns {
  std::vector<std::size_t> features;
  std::vector<std::size_t> targets;
  std::optional<std::size_t> weight;
  std::optional<std::size_t> group;
  std::optional<std::size_t> time;
};

/// The columns that `patterns` name, in order. A pattern that is no column's name may have *.
std::vector<std::size_t> find_columns(const Header& header, std::span<const std::string> patterns);

/// For a new model: the targets that the options name, or else the default ones, or none if the
/// labels come separately; and every other column that is not dropped as a feature.
Columns choose_columns(const Header& header, const Options& options, bool has_targets);

/// The columns that hold a model's features: by name where both sides have names, otherwise by
/// position, perhaps without `others`.
std::vector<std::size_t> match_features(const Header& header, const ModelParts& model,
                                        std::vector<std::size_t> others, const Notes& notes);

/// The features and targets of a model in a file of labelled rows. Multi-label targets are one
/// column of lists where `lists`.
Columns match_columns(const Header& header, const ModelParts& model,
                      std::span<const std::string> targets,
                      const std::optional<std::string>& weight, bool lists, const Notes& notes);

/// For a new model's features: the types that the options give, and the slots that they or the
/// header's hints call for.
std::vector<TableColumn> plan_columns(const Header& header, std::span<const std::size_t> features,
                                      const Options& options);

/// For a model's features, as match_features found them.
std::vector<TableColumn> model_columns(const Header& header, std::span<const std::size_t> features,
                                       const Encoder& encoder);

/// Numbers the columns' slots, and selects them.
Selection select_columns(std::span<TableColumn> columns);

}  // namespace polytome
