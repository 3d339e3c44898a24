// Which columns of a file are features, targets and weights.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "data/table.hpp"
#include "polytome/model.hpp"

namespace polytome {

using Notes = std::function<void(std::string_view)>;

struct Columns {
  std::vector<std::size_t> features;
  std::vector<std::size_t> targets;
  std::optional<std::size_t> weight;

  /// The text slots are the targets, then the weight.
  [[nodiscard]] Selection selection() const;
};

/// The columns that `patterns` name, in order. A pattern that is no column's name may have *.
std::vector<std::size_t> find_columns(const Header& header, std::span<const std::string> patterns);

/// For a new model: `targets`, or else the default ones, and every other column as a feature.
Columns choose_columns(const Header& header, std::span<const std::string> targets,
                       const std::optional<std::string>& weight, const Notes& note);

Schema schema_of(const Header& header, const Columns& columns);

/// The columns that hold a model's features: by name where both sides have names, otherwise those
/// that are left without `others` and the targets.
std::vector<std::size_t> match_features(const Header& header, const ModelParts& model,
                                        std::vector<std::size_t> others);

/// The features and targets of a model in a file of labelled rows.
Columns match_columns(const Header& header, const ModelParts& model,
                      std::span<const std::string> targets,
                      const std::optional<std::string>& weight);

}  // namespace polytome
