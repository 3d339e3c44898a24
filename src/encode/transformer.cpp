#include "encode/transformer.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace polytome {
namespace {

void remark_on_index(const CellSource& source, const Cells& cells, std::size_t r) {
  if (source.remarks != nullptr)
    source.remarks->add(Remarks::Kind::unknown_index, 0, cells.place(r));
}

}  // namespace

Transformer::Transformer(const Schema& schema, const Encoder& encoder)
    : schema_(schema),
      encoder_(encoder),
      inputs_(count_inputs(schema, encoder)),
      kept_(encoder.kept) {
  std::size_t next_input = std::ranges::count(
      encoder.columns, false, [](const auto& column) { return is_textual(column.type); });
  std::size_t texts = 0;
  for (std::size_t j = 0; j < encoder.columns.size(); ++j) {
    const ColumnEncoding& column = encoder.columns[j];
    const bool textual = is_textual(column.type);
    const ColumnKind& kind = kind_of(column.type);
    const std::size_t slot = textual ? texts++ : numbers_.size();
    if (textual || kind.input_count(column) > 0) {
      extras_.push_back(
          {j, slot, next_input, name_of(j),
           kind.encoder(column, {encoder.centers[j], encoder.scales[j], encoder.fills[j]})});
      next_input += kind.input_count(column);
    }
    if (textual) continue;
    numbers_.push_back(j);
    centers_.push_back(encoder.centers[j]);
    scales_.push_back(encoder.scales[j]);
    fills_.push_back(encoder.fills[j]);
  }
}

bool Transformer::passes(const Cells& cells) const {
  if (!encoder_.columns.empty() || encoder_.sparse != is_given(cells.sparse)) return false;
  return !encoder_.sparse ||
         (encoder_.kept.empty() && encoder_.scales.empty() && cells.sparse.columns == inputs_);
}

Scaling Transformer::scaling(std::span<const double> origin) const {
  if (encoder_.sparse || !encoder_.columns.empty()) return {};
  Scaling scaling{.scale = encoder_.scales};
  bool changes_values = false;
  for (std::size_t j = 0; j < inputs_; ++j) {
    const double center = encoder_.centers[j] - (origin.empty() ? 0 : origin[j]);
    scaling.high.push_back(static_cast<float>(center));
    scaling.low.push_back(static_cast<float>(center - scaling.high.back()));
    changes_values = changes_values || center != 0 || encoder_.scales[j] != 1;
    if (encoder_.fills.empty()) continue;
    scaling.fills.push_back(
        static_cast<float>((encoder_.fills[j] - encoder_.centers[j]) * encoder_.scales[j]));
  }
  return changes_values ? scaling : Scaling{.fills = scaling.fills};
}

std::size_t Transformer::piece_rows() const {
  constexpr std::size_t granule = 32;
  const std::size_t width = encoder_.sparse ? numbers_.size() + 128 : inputs_;
  return std::clamp<std::size_t>(32'768 / width / granule, 1, 16) * granule;
}

std::string Transformer::name_of(std::size_t feature) const {
  return schema_.feature_names.empty() ? fmt::format("x{}", feature)
                                       : schema_.feature_names[feature];
}

Inputs Transformer::apply(const Cells& cells, const CellSource& source, bool packs) const {
  thread_local Buffer<float> dense;
  thread_local SparseRows sparse;
  sparse.clear();
  if (takes_sparse_matrix()) {
    map_sparse(cells, source, sparse);
    return {.sparse = sparse.view(inputs_)};
  }
  Cells full = cells;
  if (is_given(cells.sparse)) full.numbers = densify(cells, source);
  if (encoder_.columns.empty()) return {full.numbers};

  const bool as_sparse = encoder_.sparse || packs;
  dense.resize(as_sparse ? numbers_.size() : cells.rows * inputs_);
  std::ranges::fill(dense.span(), 0.0F);
  for (std::size_t r = 0; r < cells.rows; ++r) {
    float* out = dense.data() + (as_sparse ? 0 : r * inputs_);
    InputRow row{out, as_sparse ? &sparse : nullptr, 0};
    put_numbers(full, r, out);
    for (std::size_t i = 0; as_sparse && i < numbers_.size(); ++i) row.put(i, out[i]);
    for (const Extra& extra : extras_) {
      row.first = extra.first_input;
      extra.encoder->apply({full, source, r, extra.slot, extra.feature, extra.name}, row);
    }
    if (as_sparse) sparse.end_row();
  }
  if (as_sparse) return {.sparse = sparse.view(inputs_)};
  return {{dense.data(), cells.rows, inputs_}};
}

void Transformer::refit(bool standardizes, FoldFitter& fold) const {
  if (takes_sparse_matrix()) {  // An input is divided by its largest value, if that is past 1.
    for (std::size_t j = 0; j < encoder_.scales.size(); ++j)
      fold.multiply(j, 1 / std::max(fold.sums().largest[j], encoder_.scales[j]));
    return;
  }
  std::vector<std::optional<std::size_t>> indicators(encoder_.columns.empty() ? inputs_
                                                                              : numbers_.size());
  for (const Extra& extra : extras_) {
    const ColumnEncoding& column = encoder_.columns[extra.feature];
    kind_of(column.type).refit(column, extra.first_input, fold);
    if (!is_textual(column.type)) indicators[extra.slot] = extra.first_input;
  }
  for (std::size_t j = 0; standardizes && j < indicators.size(); ++j)
    fold.standardize(j, indicators[j]);
}

void Transformer::map_sparse(const Cells& cells, const CellSource& source, SparseRows& out) const {
  for (std::size_t r = 0; r < cells.rows; ++r) {
    const auto put = [&](std::size_t feature, float value) {
      const std::size_t input = encoder_.kept.empty() ? feature : kept_.find(feature);
      if (input < inputs_) {
        out.add(input, encoder_.scales.empty() ? value : value * encoder_.scales[input]);
      } else {
        remark_on_index(source, cells, r);
      }
    };
    if (const SparseMatrix& matrix = cells.sparse; is_given(matrix)) {
      for (std::int64_t e = matrix.starts[r]; e < matrix.starts[r + 1]; ++e) {
        put(matrix.indices[e], matrix.values[e]);
      }
    } else {
      for (std::size_t j = 0; j < cells.numbers.columns; ++j) {
        const double value = cells.number(r, j);
        if (!(std::abs(value) <= limits::magnitude)) refuse_feature(cells.first_row + r, j, value);
        if (value != 0) put(j, static_cast<float>(value));
      }
    }
    out.end_row();
  }
}

Matrix Transformer::densify(const Cells& cells, const CellSource& source) const {
  thread_local Buffer<float> values;
  const std::size_t width = schema_.feature_count();
  values.resize(cells.rows * width);
  std::ranges::fill(values.span(), 0.0F);
  const SparseMatrix& matrix = cells.sparse;
  for (std::size_t r = 0; r < cells.rows; ++r) {
    for (std::int64_t e = matrix.starts[r]; e < matrix.starts[r + 1]; ++e) {
      if (const auto j = static_cast<std::size_t>(matrix.indices[e]); j < width) {
        values[r * width + j] += matrix.values[e];
      } else {
        remark_on_index(source, cells, r);
      }
    }
  }
  return {values.data(), cells.rows, width};
}

void Transformer::put_numbers(const Cells& cells, std::size_t r, float* out) const {
  const std::size_t count = numbers_.size();
  const auto put = [&](const auto* values) {
    for (std::size_t j = 0; j < count; ++j) {
      const double x = values[r * count + j] + (cells.origin.empty() ? 0 : cells.origin[j]);
      const double scaled = ((std::isnan(x) ? fills_[j] : x) - centers_[j]) * scales_[j];
      if (!(std::abs(scaled) <= limits::magnitude)) refuse_feature(cells.first_row + r, j, x);
      out[j] = static_cast<float>(scaled);
    }
  };
  std::visit(put, cells.numbers.values);
}

std::vector<std::pair<std::size_t, std::string>> Transformer::describe_inputs() const {
  std::vector<std::pair<std::size_t, std::string>> inputs;
  inputs.reserve(numbers_.size());
  for (const std::size_t feature : numbers_) inputs.emplace_back(feature, name_of(feature));
  for (const Extra& extra : extras_) {
    const ColumnEncoding& column = encoder_.columns[extra.feature];
    for (const std::string& suffix : kind_of(column.type).input_names(column))
      inputs.emplace_back(extra.feature, extra.name + suffix);
  }
  return inputs;
}

std::vector<std::pair<std::size_t, double>> Transformer::typical_inputs() const {
  std::vector<std::pair<std::size_t, double>> inputs;
  const std::vector<double>& unscaled = encoder_.fills.empty() ? encoder_.centers : encoder_.fills;
  for (std::size_t j = 0; encoder_.columns.empty() && j < unscaled.size(); ++j)
    inputs.emplace_back(j, unscaled[j]);
  for (std::size_t j = 0; j < numbers_.size(); ++j)
    inputs.emplace_back(j, (fills_[j] - centers_[j]) * scales_[j]);
  for (const Extra& extra : extras_) {
    const ColumnEncoding& column = encoder_.columns[extra.feature];
    for (const auto& [i, value] :
         std::views::enumerate(kind_of(column.type).typical_inputs(column)))
      inputs.emplace_back(extra.first_input + i, value);
  }
  return inputs;
}

std::size_t count_entries(const Encoder& encoder) {
  std::size_t entries = 0;
  for (const ColumnEncoding& column : encoder.columns)
    entries += kind_of(column.type).entry_count(column) + (is_textual(column.type) ? 0 : 1);
  return entries;
}

std::size_t count_inputs(const Schema& schema, const Encoder& encoder) {
  if (encoder.columns.empty())
    return encoder.kept.empty() ? schema.feature_count() : encoder.kept.size();
  std::size_t inputs = 0;
  for (const ColumnEncoding& column : encoder.columns) {
    inputs += kind_of(column.type).input_count(column) + (is_textual(column.type) ? 0 : 1);
  }
  return inputs;
}

}  // namespace polytome
