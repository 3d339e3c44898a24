#include "encode/transformer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/dates.hpp"
#include "data/numbers.hpp"
#include "data/table.hpp"
#include "encode/text.hpp"
#include "options/spelling.hpp"

namespace polytome {
namespace {

using Kind = Remarks::Kind;

constexpr std::array<std::string_view, 8> date_inputs{
    "time", "year_sin", "year_cos", "week_sin", "week_cos", "day_sin", "day_cos", "weekend"};

/// A text's word n-grams and its character n-grams each get this length, so that it weighs as much
/// as a table of standardized columns, and the usual penalty suits both.
constexpr double text_length = 4;

std::size_t extra_inputs(const ColumnEncoding& column) {
  return column.categories.size() + column.ngrams.size() + (column.indicator ? 1 : 0) +
         (column.type == ColumnType::date ? date_inputs.size() : 0);
}

void remark(const CellSource& source, Kind kind, std::size_t feature, const Cells& cells,
            std::size_t r, std::string_view text = "") {
  if (source.remarks != nullptr) source.remarks->add(kind, feature, cells.place(r), text);
}

}  // namespace

/// One row of inputs, of either form.
class Transformer::Row {
 public:
  Row(float* dense, SparseRows* sparse) : dense_(dense), sparse_(sparse) {}

  void put(std::size_t input, double value) {
    if (sparse_ == nullptr) {
      dense_[input] = static_cast<float>(value);
    } else if (value != 0) {
      sparse_->add(input, static_cast<float>(value));
    }
  }

 private:
  float* dense_;
  SparseRows* sparse_;
};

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
    if (textual || column.indicator) {
      extras_.push_back({j, textual ? texts++ : numbers_.size(), next_input,
                         CategoryIndex(column.categories), KeyIndex(column.ngrams)});
      next_input += extra_inputs(column);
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

Inputs Transformer::apply(const Cells& cells, const CellSource& source) const {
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

  dense.resize(encoder_.sparse ? numbers_.size() : cells.rows * inputs_);
  std::ranges::fill(dense.span(), 0.0F);
  for (std::size_t r = 0; r < cells.rows; ++r) {
    float* out = dense.data() + (encoder_.sparse ? 0 : r * inputs_);
    Row row(out, encoder_.sparse ? &sparse : nullptr);
    put_numbers(full, r, out);
    for (std::size_t i = 0; encoder_.sparse && i < numbers_.size(); ++i) row.put(i, out[i]);
    for (const Extra& extra : extras_) put_extra(extra, full, r, source, row);
    if (encoder_.sparse) sparse.end_row();
  }
  if (encoder_.sparse) return {.sparse = sparse.view(inputs_)};
  return {{dense.data(), cells.rows, inputs_}};
}

void Transformer::map_sparse(const Cells& cells, const CellSource& source, SparseRows& out) const {
  for (std::size_t r = 0; r < cells.rows; ++r) {
    const auto put = [&](std::size_t feature, float value) {
      const std::size_t input = encoder_.kept.empty() ? feature : kept_.find(feature);
      if (input < inputs_) {
        out.add(input, encoder_.scales.empty() ? value : value * encoder_.scales[input]);
      } else {
        remark(source, Kind::unknown_index, 0, cells, r);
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
        remark(source, Kind::unknown_index, 0, cells, r);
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

void Transformer::put_extra(const Extra& extra, const Cells& cells, std::size_t r,
                            const CellSource& source, Row& row) const {
  const ColumnEncoding& column = encoder_.columns[extra.feature];
  if (!is_textual(column.type)) {
    row.put(extra.first_input, std::isnan(cells.number(r, extra.slot)) ? 1 : 0);
    return;
  }
  const std::string_view cell = cells.text(r, extra.slot);
  if (column.type == ColumnType::text) return put_text(extra, cell, row);
  if (column.type == ColumnType::date) {
    const auto shown =
        source.date_orders.empty() ? std::nullopt : source.date_orders[extra.feature];
    const double seconds = date_seconds(cell, shown ? shown : column.date_order,
                                        {source.name, cells.place(r), name_of(extra.feature)});
    if (std::isnan(seconds) && (!is_missing(cell) || !column.indicator)) {
      remark(source, is_missing(cell) ? Kind::missing : Kind::not_a_date, extra.feature, cells, r,
             cell);
    }
    return put_date(extra, seconds, row);
  }
  if (const auto category = extra.categories.find(cell))
    return row.put(extra.first_input + *category, 1);
  remark(source, is_missing(cell) ? Kind::missing : Kind::unknown_category, extra.feature, cells, r,
         cell);
  for (std::size_t i = 0; i < column.weights.size(); ++i) {
    row.put(extra.first_input + i, column.weights[i]);
  }
}

void Transformer::put_date(const Extra& extra, double seconds, Row& row) const {
  std::size_t input = extra.first_input;
  if (std::isnan(seconds)) {  // All zeros: the mean time, at no place in any cycle.
    if (encoder_.columns[extra.feature].indicator) row.put(input + date_inputs.size(), 1);
    return;
  }
  row.put(input++, (seconds - encoder_.centers[extra.feature]) * encoder_.scales[extra.feature]);
  const double days = seconds / 86'400;
  for (const double period : date_periods) {
    const double angle = 2 * std::numbers::pi * (days / period - std::floor(days / period));
    row.put(input++, std::sin(angle));
    row.put(input++, std::cos(angle));
  }
  const double since_thursday = days - 7 * std::floor(days / 7);
  row.put(input, since_thursday >= 2 && since_thursday < 4 ? 1 : 0);
}

// TF-IDF: (1 + ln count) · idf, brought to one length.
void Transformer::put_text(const Extra& extra, std::string_view text, Row& row) const {
  thread_local NgramHasher hasher;
  thread_local Buffer<float> values;  // Per n-gram; zero between calls.
  thread_local std::vector<std::uint32_t> found;
  const ColumnEncoding& column = encoder_.columns[extra.feature];
  values.resize(column.ngrams.size());
  found.clear();
  for (const std::uint32_t hash : hasher(text)) {
    const std::uint32_t i = extra.ngrams.find(hash);
    if (i != KeyIndex::absent && values[i]++ == 0) found.push_back(i);
  }
  const auto kind_of = [&](std::uint32_t i) { return column.ngrams[i] / character_ngram; };
  std::array<double, 2> factors{};
  for (const std::uint32_t i : found) {
    values[i] = column.weights[i] * (values[i] == 1 ? 1 : 1 + std::log(values[i]));
    factors.at(kind_of(i)) += double{values[i]} * values[i];
  }
  for (double& factor : factors) factor = factor > 0 ? text_length / std::sqrt(factor) : 0;
  for (const std::uint32_t i : found) {
    row.put(extra.first_input + i, std::exchange(values[i], 0) * factors.at(kind_of(i)));
  }
}

std::vector<std::pair<std::size_t, std::string>> Transformer::describe_inputs() const {
  std::vector<std::pair<std::size_t, std::string>> inputs;
  inputs.reserve(numbers_.size());
  for (const std::size_t feature : numbers_) inputs.emplace_back(feature, name_of(feature));
  for (const Extra& extra : extras_) {
    const ColumnEncoding& column = encoder_.columns[extra.feature];
    const std::string name = name_of(extra.feature);
    const auto add = [&](const std::string& text) {
      inputs.emplace_back(extra.feature, name + text);
    };
    for (const std::string& category : column.categories) add('=' + category);
    for (const std::uint32_t hash : column.ngrams) add(fmt::format("#{:08x}", hash));
    for (const std::string_view part : date_inputs) {
      if (column.type == ColumnType::date) add(fmt::format(".{}", part));
    }
    if (column.indicator) add(".missing");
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
    for (std::size_t i = 0; column.type == ColumnType::category && i < column.weights.size(); ++i) {
      inputs.emplace_back(extra.first_input + i, column.weights[i]);
    }
  }
  return inputs;
}

std::size_t count_inputs(const Schema& schema, const Encoder& encoder) {
  if (encoder.columns.empty())
    return encoder.kept.empty() ? schema.feature_count() : encoder.kept.size();
  std::size_t inputs = 0;
  for (const ColumnEncoding& column : encoder.columns) {
    inputs += extra_inputs(column) + (is_textual(column.type) ? 0 : 1);
  }
  return inputs;
}

}  // namespace polytome
