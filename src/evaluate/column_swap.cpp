#include "evaluate/column_swap.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "model/chunk_predictor.hpp"

namespace polytome {

void InputRows::append(const Cells& cells, const CellSource& source) {
  const Transformer& transformer = state_.transformer;
  for (std::size_t first = 0; first < cells.rows; first += transformer.piece_rows()) {
    const Cells piece = cells.some(first, std::min(transformer.piece_rows(), cells.rows - first));
    const bool passes = transformer.passes(piece);
    const Inputs inputs =
        passes ? Inputs{piece.numbers, piece.sparse} : transformer.apply(piece, source);
    if (transformer.is_sparse()) {
      sparse_.append(inputs.sparse);
      continue;
    }
    const Cells numbers{.numbers = inputs.dense,
                        .origin = passes ? piece.origin : std::span<const double>()};
    for (std::size_t r = 0; r < piece.rows; ++r) {
      for (std::size_t j = 0; j < transformer.inputs(); ++j) dense_.push_back(numbers.number(r, j));
    }
  }
}

void InputRows::append(const InputRows& rows, std::size_t row) {
  const std::size_t width = state_.transformer.inputs();
  if (state_.transformer.is_sparse()) return sparse_.append(some_rows(rows.view().sparse, row, 1));
  std::copy_n(&rows.dense_[row * width], width, std::back_inserter(dense_));
}

void InputRows::clear() {
  dense_.clear();
  sparse_.clear();
}

Inputs InputRows::view() const {
  const std::size_t width = state_.transformer.inputs();
  if (state_.transformer.is_sparse()) return {.sparse = sparse_.view(width)};
  return {{dense_.data(), dense_.size() / width, width}};
}

void require_columns(const Model& model) {
  if (model.parts().encoder.image)
    fail<UsageError>("a picture has no columns to explain or to rank");
}

ColumnSwap::ColumnSwap(const Model& model, Wanted wanted)
    : model_(model),
      wanted_(wanted),
      features_(model.parts().encoder.kept),
      typical_(model),
      variants_(model) {
  require_columns(model);
  const Transformer& transformer = model.state().transformer;
  for (const auto& input : transformer.describe_inputs()) features_.push_back(input.first);
  if (!transformer.is_sparse()) typical_.dense_.resize(transformer.inputs());
  for (const auto& [input, value] : transformer.typical_inputs()) {
    if (transformer.is_sparse()) {
      typical_.sparse_.add(input, static_cast<float>(value));
    } else {
      typical_.dense_[input] = value;
    }
  }
  typical_.sparse_.end_row();
}

void ColumnSwap::swap(const InputRows& rows, std::size_t row, const InputRows& donors,
                      std::size_t donor, const Visitor& visit) {
  const std::size_t width = model_.state().transformer.inputs();
  std::vector<std::size_t> changed;
  if (model_.state().transformer.is_sparse()) {
    for (const auto& [matrix, r] : {std::pair(&rows.sparse_, row), {&donors.sparse_, donor}}) {
      for (std::int64_t e = matrix->starts[r]; e < matrix->starts[r + 1]; ++e)
        changed.push_back(feature_of(matrix->indices[e]));
    }
  } else {
    for (std::size_t j = 0; j < width; ++j) {
      if (rows.dense_[row * width + j] != donors.dense_[donor * width + j])
        changed.push_back(feature_of(j));
    }
  }
  std::ranges::sort(changed);
  changed.erase(std::ranges::unique(changed).begin(), changed.end());
  for (const std::size_t feature : changed) {
    add_variant(rows, row, donors, donor, feature);
    pending_.emplace_back(row, feature);
    if (pending_.size() == 256 || variants_.dense_.size() > 1'000'000) flush(visit);
  }
}

void ColumnSwap::add_variant(const InputRows& rows, std::size_t row, const InputRows& donors,
                             std::size_t donor, std::size_t feature) {
  const std::size_t width = model_.state().transformer.inputs();
  if (!model_.state().transformer.is_sparse()) {
    for (std::size_t j = 0; j < width; ++j) {
      variants_.dense_.push_back(feature_of(j) == feature ? donors.dense_[donor * width + j]
                                                          : rows.dense_[row * width + j]);
    }
    return;
  }
  const auto copy = [&](const SparseRows& from, std::size_t r, bool of_feature) {
    for (std::int64_t e = from.starts[r]; e < from.starts[r + 1]; ++e) {
      if ((feature_of(from.indices[e]) == feature) == of_feature)
        variants_.sparse_.add(from.indices[e], from.values[e]);
    }
  };
  copy(rows.sparse_, row, false);
  copy(donors.sparse_, donor, true);
  variants_.sparse_.end_row();
}

void ColumnSwap::flush(const Visitor& visit) {
  model_.state().predictor.run(variants_.view(),
                               make_room(model_, wanted_, pending_.size(), predictions_), 1);
  for (std::size_t i = 0; i < pending_.size(); ++i)
    visit(pending_[i].first, pending_[i].second, predictions_, i);
  pending_.clear();
  variants_.clear();
}

std::string feature_name(const Schema& schema, std::size_t feature) {
  if (!schema.feature_names.empty()) return schema.feature_names[feature];
  return fmt::format("x{}", feature + schema.index_base.value_or(0));
}

}  // namespace polytome
