#include "model/checks.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "encode/transformer.hpp"
#include "images/featurizer.hpp"
#include "model/member_kind.hpp"

namespace polytome {
namespace {

void check_names(const std::vector<std::string>& names, std::string_view what) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!is_utf8(name)) fail("the {} {} is not UTF-8 text", what, quote(name));
    if (!seen.insert(name).second) fail("the {} {} occurs twice", what, quote(name));
  }
}

void check_schema(const Schema& schema, bool is_sparse_matrix) {
  double features = 1;
  for (const std::size_t extent : schema.shape) features *= static_cast<double>(extent);
  require(
      !schema.shape.empty() && features >= 1 &&
          features <= (is_sparse_matrix ? limits::feature_index + 1 : limits::columns) &&
          (schema.feature_names.empty() || schema.feature_names.size() == schema.feature_count()),
      "the schema's shape and names do not fit");
  const auto count = [&](char role) -> std::size_t {
    return std::ranges::count(schema.roles, role);
  };
  require(schema.roles.empty() ||
              (count(Schema::feature) == schema.feature_names.size() &&
               count(Schema::feature) == schema.feature_count() &&
               count(Schema::target) == schema.target_names.size() &&
               count(Schema::unused) == schema.unused_names.size() &&
               count(Schema::feature) + count(Schema::target) + count(Schema::unused) ==
                   schema.roles.size()),
          "the schema's roles do not fit its columns");
  require(schema.label_separator != "" && is_utf8(schema.label_separator.value_or("")) &&
              (schema.index_base.value_or(0) == 0 || schema.index_base == 1),
          "the schema's label separator or index base cannot be used");
  check_names(schema.feature_names, "feature name");
  check_names(schema.target_names, "target name");
  check_names(schema.unused_names, "column name");
  require(std::ranges::all_of(schema.missing_labels, is_utf8), "a missing label is not UTF-8 text");
}

bool ascends(const std::vector<std::uint32_t>& keys) {
  return std::ranges::adjacent_find(keys, std::greater_equal()) == keys.end();
}

void check_column(const ColumnEncoding& column) {
  require(column.type != ColumnType::identifier && kind_of(column.type).is_valid(column) &&
              all_finite(column.weights) && ascends(column.ngrams),
          "a column's encoding does not fit its type");
  check_names(column.categories, "category");
}

/// Returns the number of inputs.
std::size_t check_encoder(const Schema& schema, const Encoder& encoder) {
  const bool is_sparse_matrix = encoder.sparse && encoder.columns.empty();
  check_schema(schema, is_sparse_matrix);
  const std::size_t features = schema.feature_count();
  const auto is_none_or = [](const auto& values, std::size_t count) {
    return values.empty() || values.size() == count;
  };
  const bool fits =
      is_sparse_matrix
          ? encoder.centers.empty() && encoder.fills.empty() && ascends(encoder.kept) &&
                (encoder.kept.empty() || encoder.kept.back() < features) &&
                is_none_or(encoder.scales, encoder.kept.empty() ? features : encoder.kept.size())
          : encoder.kept.empty() && encoder.centers.size() == features &&
                encoder.scales.size() == features && is_none_or(encoder.fills, features) &&
                is_none_or(encoder.columns, features) &&
                encoder.fills.size() >= encoder.columns.size();
  require(fits, "the schema and the encoder disagree on the number of features");
  require(is_none_or(encoder.lows, encoder.centers.size()) &&
              encoder.highs.size() == encoder.lows.size(),
          "the encoder's ranges do not fit the features");
  require(all_finite(encoder.centers) && all_finite(encoder.scales) && all_finite(encoder.fills),
          "the encoder is not finite");
  require(!encoder.image || (!encoder.sparse && encoder.columns.empty() &&
                             count_image_features(*encoder.image) == features &&
                             is_utf8(encoder.image->column) && is_utf8(encoder.image->backbone)),
          "the features of a picture do not fit the schema");
  std::ranges::for_each(encoder.columns, check_column);
  return count_inputs(schema, encoder);
}

void check_stages(const ModelParts& parts, std::size_t logits) {
  const auto fits = [](const std::vector<float>& values, std::size_t count) {
    return values.empty() || (values.size() == count && all_finite(values));
  };
  const std::size_t classes = parts.classes.size();
  const auto& [scale, biases] = parts.calibration;
  require(fits(parts.shares, parts.members.size()), "the blend weights do not fit the members");
  require(fits(biases, parts.shares.empty() ? 0 : logits) &&
              (biases.empty() ? scale == 1 : std::abs(scale) < 1e9),
          "the calibration does not fit the model");
  require(fits(parts.decision.offsets, logits) &&
              fits(parts.decision.costs, parts.task == Task::multilabel ? 0 : classes * classes),
          "the decision rule does not fit the classes");
  const auto& quantiles = parts.validation.quantiles;
  require((quantiles.empty() || quantiles.size() == classes + 1) &&
              std::ranges::all_of(quantiles, all_finite<float>),
          "the quantiles do not fit the classes");
  for (const Caveat& caveat : parts.caveats) {
    require(is_utf8(caveat.column) && std::ranges::all_of(caveat.classes, is_utf8),
            "a name in a caveat is not UTF-8 text");
  }
  const Validation& validation = parts.validation;
  require(is_utf8(validation.method) &&
              std::ranges::all_of(validation.scores, is_utf8, &Estimate::name) &&
              std::ranges::all_of(validation.candidates, is_utf8, &Candidate::name),
          "a name in the validation is not UTF-8 text");
}

}  // namespace

void check_parts(const ModelParts& parts) {
  const std::size_t inputs = check_encoder(parts.schema, parts.encoder);
  check_names(parts.classes, "class");
  std::size_t logits = 0;
  for (const Member& member : parts.members) {
    kind_of(member).check(member, parts, inputs);
    require(member.history.kept_epoch <= member.history.epochs.size(),
            "the history lacks the epoch that was kept");
    const std::size_t units = kind_of(member).outputs(member);
    require(parts.shares.empty() || logits == 0 || logits == units, "the members' outputs differ");
    logits = parts.shares.empty() ? logits + units : units;
  }
  const std::size_t classes = parts.classes.size();
  require(classes <= limits::classes && classes >= (parts.task == Task::multilabel ? 1 : 2) &&
              (parts.task == Task::binary ? classes == 2 && logits == 1 : classes == logits),
          "the members' outputs do not fit the classes");
  require(parts.task == Task::multilabel || parts.members.size() == 1 || !parts.shares.empty(),
          "only a multi-label model has members side by side");
  check_stages(parts, logits);
  require(parse_json(parts.options).is_object() && parse_json(parts.annotations).is_object(),
          "the options and the annotations must be JSON objects");
}

}  // namespace polytome
