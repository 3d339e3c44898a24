#include "encode/fit_encoder.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/key_index.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "encode/number.hpp"
#include "encode/transformer.hpp"

namespace polytome {
namespace {

/// Centering would fill the matrix, and TF-IDF has its own scale; only values past ±1 are scaled.
Encoder fit_sparse(const SparseMatrix& matrix, const EncoderPlan& plan) {
  KeyIndex used;
  std::vector<float> largest;
  for (const std::size_t row : plan.rows) {
    for (std::int64_t e = matrix.starts[row]; e < matrix.starts[row + 1]; ++e) {
      const std::size_t at = used.add(matrix.indices[e]);
      if (at == largest.size()) largest.push_back(1);
      largest[at] = std::max(largest[at], std::abs(matrix.values[e]));
    }
  }
  Encoder encoder{.sparse = true};
  if (!plan.more_rows && largest.size() < matrix.columns) {
    encoder.kept = largest.empty() ? std::vector<std::uint32_t>{0} : used.keys();
    std::ranges::sort(encoder.kept);
  }
  if (!plan.scales || largest.empty() || std::ranges::max(largest) == 1) return encoder;
  for (std::uint32_t i = 0; i < (encoder.kept.empty() ? matrix.columns : largest.size()); ++i) {
    const std::uint32_t at = used.find(encoder.kept.empty() ? i : encoder.kept[i]);
    encoder.scales.push_back(at == KeyIndex::absent ? 1 : 1 / largest[at]);
  }
  return encoder;
}

void add_column(NumberScaling scaling, ColumnEncoding encoding, Encoder& encoder) {
  encoder.centers.push_back(scaling.center);
  encoder.scales.push_back(scaling.scale);
  encoder.fills.push_back(scaling.fill);
  encoder.columns.push_back(std::move(encoding));
}

/// Centers numbers on their median, and divides them by their robust_spread.
void scale_robustly(const Table& table, const EncoderPlan& plan,
                    std::span<const std::size_t> features, ThreadPool& pool, Encoder& encoder) {
  const std::vector<std::uint32_t> sample = rows_for_quantiles(plan.rows, features.size());
  pool.run(
      features.size(),
      [&](std::size_t slot, std::size_t /*worker*/) {
        std::vector<double> values;
        for (const std::uint32_t row : sample) {
          const double value = table.number(row, slot);
          if (!std::isnan(value)) values.push_back(value);
        }
        if (values.empty()) return;
        const auto [median, spread] = robust_spread(values);
        const std::size_t j = features[slot];
        encoder.centers[j] = encoder.fills[j] = median;
        if (const float scale = standardizing_scale(encoder.centers[j], spread * spread);
            scale != 1 || spread == 1)
          encoder.scales[j] = scale;
      },
      sample.size() * features.size() > 20'000);
}

/// A number is far outside the training range if it lies further from it than the range is wide.
void find_ranges(const Table& table, Rows rows, std::span<const std::size_t> features,
                 Encoder& encoder) {
  std::vector<double> lows(features.size(), INFINITY);
  std::vector<double> highs(features.size(), -INFINITY);
  const auto scan = [&](const auto* values) {
    for (const std::size_t row : rows) {
      for (std::size_t slot = 0; slot < features.size(); ++slot) {
        const double value = values[row * features.size() + slot];
        lows[slot] = value < lows[slot] ? value : lows[slot];
        highs[slot] = value > highs[slot] ? value : highs[slot];
      }
    }
  };
  std::visit(scan, table.numbers.values);
  encoder.lows.assign(encoder.centers.size(), -limits::magnitude);
  encoder.highs.assign(encoder.centers.size(), limits::magnitude);
  for (std::size_t slot = 0; slot < features.size(); ++slot) {
    const double width = highs[slot] - lows[slot];
    if (!(width > 0)) continue;  // The model ignores a constant column.
    const double origin = table.store.origin().empty() ? 0 : table.store.origin()[slot];
    // The bounds are rounded outwards, as the extreme rows' cells would follow from exact ones.
    const double step = std::exp2(std::floor(std::log2(width)) - 4);
    encoder.lows[features[slot]] = step * std::floor((origin + lows[slot] - width) / step);
    encoder.highs[features[slot]] = step * std::ceil((origin + highs[slot] + width) / step);
  }
}

/// Returns whether a row fills so few of the table's inputs that sparse products are faster.
bool suits_sparse(const Table& table, std::size_t inputs, bool robust) {
  // Only dense numbers can be embedded, which is worth some memory.
  const std::size_t dense_inputs =
      robust ? std::clamp<std::size_t>(20'000'000 / table.rows, 256, 1024) : 256;
  return std::ranges::contains(table.columns, ColumnType::text, &TableColumn::type) ||
         (!table.columns.empty() && inputs > std::max(dense_inputs, 8 * table.columns.size()));
}

std::size_t stored_bytes(std::size_t inputs, std::size_t entries) {
  return sizeof(float) * (is_worth_packing(inputs, entries) ? 2 * entries + 2 : inputs);
}

std::size_t sparse_bytes(const Table& table) {
  // A byte of text gives about three entries, which are also transposed.
  std::size_t bytes = table.bytes();
  for (const TableColumn& column : table.columns)
    bytes += column.type == ColumnType::text ? 40 * table.texts[column.slot].bytes() : 0;
  return bytes;
}

}  // namespace

Encoder fit_encoder(const Table& table, const ColumnMoments& moments, const EncoderPlan& plan,
                    ThreadPool& pool, const Notes& notes) {
  if (is_given(table.sparse)) return fit_sparse(table.sparse, plan);
  Encoder encoder;
  for (std::size_t j = 0; table.columns.empty() && j < table.numbers.columns; ++j)
    add_column(scaling_for(moments, j, plan), {.indicator = moments.has_gaps[j]}, encoder);
  Vocabularies vocabularies;
  for (const TableColumn& column : table.columns) {
    const ColumnKind& kind = kind_of(*column.type);
    const TrainingColumn data{table, column, moments, plan, pool};
    ColumnEncoding encoding{.type = *column.type};
    const NumberScaling scaling = kind.fit(data, encoding);
    add_column(scaling, std::move(encoding), encoder);
    vocabularies.push_back(kind.vocabulary(data));
  }
  plan.count_terms(encoder, vocabularies);
  for (const auto& [vocabulary, encoding] : std::views::zip(vocabularies, encoder.columns)) {
    if (vocabulary) std::exchange(vocabulary, nullptr)->finish(notes, encoding);
  }
  std::vector<std::string> constant;
  for (const auto& [column, encoding] : std::views::zip(table.columns, encoder.columns)) {
    if (column.in_texts ? column.hint.distinct == 1 && encoding.categories.size() == 1
                        : moments.variances[column.slot] == 0)
      constant.push_back(column.name);
  }
  // A sample may lack a column's other values.
  if (!constant.empty() && !table.sample.is_surveyed)
    notes.tell("Constant in the training rows: {}", quote_some(constant));
  std::size_t inputs = 0;
  for (const ColumnEncoding& column : encoder.columns)
    inputs += std::max<std::size_t>(column.categories.size(), 1);
  encoder.sparse = suits_sparse(table, inputs, plan.robust);
  const bool is_whole = !plan.more_rows && !table.is_sample() && plan.rules == Rules::current;
  std::vector<std::size_t> numbers;  // This gives the feature of each number slot.
  for (std::size_t j = 0; j < encoder.columns.size(); ++j) {
    if (!is_textual(encoder.columns[j].type)) numbers.push_back(j);
  }
  if (plan.robust && plan.scales && !plan.is_image)
    scale_robustly(table, plan, numbers, pool, encoder);
  if (!plan.is_picture && !plan.is_image && !plan.more_rows &&
      (plan.robust || !table.columns.empty()))
    find_ranges(table, plan.rows, numbers, encoder);
  // A column with one value and gaps says no more than its indicator, and that may be one row's
  // cell.
  for (std::size_t slot = 0; slot < numbers.size() && is_whole; ++slot) {
    if (!moments.has_gaps[slot] || moments.variances[slot] > 0) continue;
    encoder.centers[numbers[slot]] = encoder.fills[numbers[slot]] = encoder.scales[numbers[slot]] =
        0;
  }
  for (const std::size_t j : plan.ignored) encoder.scales[j] = 0;
  const auto is_plain = [](const ColumnEncoding& column) {
    return column.type == ColumnType::number && !column.indicator;
  };
  if (std::ranges::all_of(encoder.columns, is_plain)) encoder.columns.clear();
  return encoder;
}

std::size_t encoded_bytes(const Table& table, const Schema& schema, const Encoder& encoder) {
  if (encoder.sparse) return sparse_bytes(table);
  if (encoder.columns.empty()) return 0;
  return stored_bytes(count_inputs(schema, encoder), count_entries(encoder)) * table.rows;
}

std::size_t encoded_bytes(const Table& table, bool robust) {
  std::size_t inputs = 0;
  std::size_t entries = 0;
  for (const TableColumn& column : table.columns) {
    const auto levels = column.type == ColumnType::category ? column.hint.distinct : 0;
    const std::size_t own = std::max(1UZ, kind_of(*column.type).input_count({}));
    entries += own;
    inputs += std::max(own, static_cast<std::size_t>(levels.value_or(0)));
  }
  return suits_sparse(table, inputs, robust) ? sparse_bytes(table)
                                             : stored_bytes(inputs, entries) * table.rows;
}

}  // namespace polytome
