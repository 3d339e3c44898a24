#include "data/dataset.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "base/limits.hpp"

namespace polytome {

void require_finite(const Matrix& features, Rows rows) {
  const auto check = [&](const auto* values) {
    for (const std::size_t row : rows) {
      for (std::size_t column = 0; column < features.columns; ++column) {
        const double value = values[row * features.columns + column];
        if (std::abs(value) <= limits::magnitude) continue;
        fail(
            "the feature at row {}, column {} (counted from 0) is {}; features must be finite "
            "and within ±{:g}",
            row, column, std::isnan(value) ? "NaN" : fmt::format("{}", value), limits::magnitude);
      }
    }
  };
  std::visit(check, features.values);
}

}  // namespace polytome
