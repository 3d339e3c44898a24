#include "data/dataset.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "base/limits.hpp"

namespace polytome {

Scaling Scaling::followed_by(const InputScaling& next) const {
  if (next.empty()) return *this;
  Scaling both = *this;
  both.high.resize(next.factors.size());
  both.low.resize(next.factors.size());
  both.scale.resize(next.factors.size(), 1);
  for (std::size_t j = 0; j < next.factors.size(); ++j) {
    if (both.scale[j] != 0) both.low[j] += next.offsets[j] / both.scale[j];
    both.scale[j] *= next.factors[j];
    if (!fills.empty()) both.fills[j] = (fills[j] - next.offsets[j]) * next.factors[j];
  }
  return both;
}

void require_finite(const Matrix& features, Rows rows, bool may_be_missing) {
  const auto check = [&](const auto* values) {
    for (const std::size_t row : rows) {
      for (std::size_t column = 0; column < features.columns; ++column) {
        const double value = values[row * features.columns + column];
        if (std::isnan(value) ? !may_be_missing : std::abs(value) > limits::magnitude) {
          refuse_feature(row, column, value);
        }
      }
    }
  };
  std::visit(check, features.values);
}

void refuse_rows(const Matrix& features, Rows rows, const Scaling& scaling) {
  require_finite(features, rows, !scaling.fills.empty());
  fail("a feature lies so far outside the range seen in training that float32 cannot hold it");
}

void refuse_feature(std::size_t row, std::size_t column, double value) {
  fail(
      "the feature at row {}, column {} (counted from 0) is {}; features must be finite and within "
      "±{:g}, also when scaled",
      row, column, std::isnan(value) ? "NaN" : fmt::format("{}", value), limits::magnitude);
}

}  // namespace polytome
