#include "encode/fold_fitter.hpp"

#include <cmath>

#include "backend/cpu/gather.hpp"
#include "encode/number.hpp"

namespace polytome {
namespace {

/// Calls of_dense(place in `rows`, inputs) for each dense row, or of_entry(place, input, value) for
/// each entry of a sparse or packed one.
template <class OfDense, class OfEntry>
void visit_inputs(const Dataset& data, Rows rows, const OfDense& of_dense,
                  const OfEntry& of_entry) {
  if (const SparseMatrix& sparse = is_given(data.packed) ? data.packed : data.sparse;
      is_given(sparse)) {
    for (std::size_t r = 0; r < rows.size(); ++r) {
      for (std::int64_t e = sparse.starts[rows[r]]; e < sparse.starts[rows[r] + 1]; ++e)
        of_entry(r, sparse.indices[e], sparse.values[e]);
    }
    return;
  }
  constexpr std::size_t block_rows = 16;
  std::vector<float> block(block_rows * data.width());
  for (std::size_t first = 0; first < rows.size(); first += block_rows) {
    const Rows some = rows.subspan(first, std::min(block_rows, rows.size() - first));
    cpu::scaled_features(data, some, block);
    for (std::size_t r = 0; r < some.size(); ++r) of_dense(first + r, &block[r * data.width()]);
  }
}

}  // namespace

InputSums::InputSums(const Dataset& data, Rows rows, std::span<const float> given)
    : nonzeros(data.width()),
      nonzero_copies(data.width()),
      ones(data.width()),
      largest(data.width()),
      sums(data.width()),
      squares(data.width()) {
  const auto copies_of = [&](std::size_t r) {
    return given.empty() ? 1 : std::max(given[rows[r]], 1.0F);
  };
  for (std::size_t r = 0; r < rows.size(); ++r) {
    copies += copies_of(r);
    weight += data.weight(rows[r]);
  }
  const auto add = [&](std::size_t j, float x, float count, double row_weight) {
    nonzeros[j] += x != 0 ? 1 : 0;
    nonzero_copies[j] += x != 0 ? count : 0;
    ones[j] += x == 1 ? 1 : 0;
    largest[j] = std::max(largest[j], std::abs(x));
    sums[j] += row_weight * x;
    squares[j] += row_weight * x * x;
  };
  const auto add_row = [&, width = data.width()](std::size_t r, const float* inputs) {
    const float count = copies_of(r);
    const double row_weight = data.weight(rows[r]);
#pragma GCC ivdep
    for (std::size_t j = 0; j < width; ++j) add(j, inputs[j], count, row_weight);
  };
  visit_inputs(data, rows, add_row, [&](std::size_t r, std::size_t j, float x) {
    add(j, x, copies_of(r), data.weight(rows[r]));
  });
}

double InputSums::mean_square(std::size_t input, double offset) const {
  const double about_offset = squares[input] - 2 * offset * sums[input] + offset * offset * weight;
  return about_offset > 1e-9 * squares[input] ? about_offset / weight : 0;
}

FoldFitter::FoldFitter(const Dataset& data, Rows rows, std::span<const float> copies)
    : data_(data),
      rows_(rows),
      sums_(data, rows, copies),
      encoding_{{std::vector<float>(data.width()), std::vector<float>(data.width(), 1)}} {}

void FoldFitter::standardize_numbers() {
  const std::vector<std::uint32_t> sample = rows_for_quantiles(rows_, numbers_.size());
  std::vector<std::vector<double>> columns;  // Only the wanted inputs have values.
  std::vector<std::size_t> wanted;
  for (const auto& [input, indicator] : numbers_) {
    wanted.push_back(input);
    if (indicator) wanted.push_back(*indicator);
  }
  columns.resize(std::ranges::max(wanted) + 1);
  for (const std::size_t j : wanted) columns[j].resize(sample.size());
  const auto take_row = [&](std::size_t r, const float* inputs) {
    for (const std::size_t j : wanted) columns[j][r] = inputs[j];
  };
  visit_inputs(data_, sample, take_row, [&](std::size_t r, std::size_t j, float x) {
    if (j < columns.size() && !columns[j].empty()) columns[j][r] = x;
  });
  for (const auto& [input, indicator] : numbers_) {
    std::vector<double> values;
    for (std::size_t r = 0; r < sample.size(); ++r) {
      if (!indicator || columns[*indicator][r] == 0) values.push_back(columns[input][r]);
    }
    if (values.empty()) continue;
    const auto [median, spread] = robust_spread(values);
    // An offset would fill a sparse row, and the biases make up for its absence.
    if (!is_given(data_.sparse)) encoding_.scaling.offsets[input] = static_cast<float>(median);
    // The model's encoder has scaled the column already. A fold that finds it far narrower has
    // missed its few large values, or sees only rounding, and neither should be magnified.
    constexpr float most_factor = 8;
    multiply(input,
             std::min(standardizing_scale(
                          median, spread > 0 ? spread * spread : sums_.mean_square(input, median)),
                      most_factor));
  }
}

FoldEncoding FoldFitter::finish() {
  if (!numbers_.empty()) standardize_numbers();
  const auto& [offsets, factors] = encoding_.scaling;
  for (std::size_t j = 0; j < data_.features.columns; ++j)
    encoding_.mean_squares.push_back(sums_.mean_square(j, offsets[j]) * factors[j] * factors[j]);
  return std::move(encoding_);
}

}  // namespace polytome
