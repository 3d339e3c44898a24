// These functions decide which columns of a file are features, targets and weights.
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
  bool has_given_classes = false;  // The `type` option makes the target a category.
};

/// Finds the columns that `patterns` name, in order. A pattern that names no column is a glob.
std::vector<std::size_t> find_columns(const Header& header, std::span<const std::string> patterns);

/// Chooses a new model's columns. The targets are those that the options name, or else the default
/// ones, or none if the labels come separately. Every other column not dropped is a feature.
Columns choose_columns(const Header& header, const Options& options, bool has_targets);

/// Finds the columns that hold a model's features: by name if both sides have names, and otherwise
/// by position, perhaps skipping `others`.
std::vector<std::size_t> match_features(const Header& header, const ModelParts& model,
                                        std::vector<std::size_t> others, const Notes& notes);

/// Finds a model's features and targets in a file of labelled rows. With `lists`, multi-label
/// targets are one column of lists.
Columns match_columns(const Header& header, const ModelParts& model,
                      std::span<const std::string> targets,
                      const std::optional<std::string>& weight, bool lists, const Notes& notes);

/// Describes a new model's features, with the types that the options give. Those types, or else the
/// header's hints, decide between number and text slots.
std::vector<TableColumn> plan_columns(const Header& header, std::span<const std::size_t> features,
                                      const Options& options);

/// Describes an existing model's features, as match_features found them.
std::vector<TableColumn> model_columns(const Header& header, std::span<const std::size_t> features,
                                       const Encoder& encoder);

/// Numbers the columns' slots, and selects them.
Selection select_columns(std::span<TableColumn> columns);

}  // namespace polytome
