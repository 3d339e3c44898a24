#include "backend/cpu/forward.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "base/limits.hpp"

namespace polytome::cpu {

void gather_rows(const Kernels& kernels, const Matrix& features, const Scaling& scaling, Rows rows,
                 Span columns, Block out) {
  if (kernels.gather(features, scaling, rows, columns, out)) return;
  bool in_range = !scaling.fills.empty();
  for (std::size_t r = 0; r < rows.size() && in_range; ++r) {
    for (std::size_t j = 0; j < columns.count; ++j) {
      float& value = out[r][j];
      if (std::isnan(value)) value = scaling.fills[columns.first + j];
      in_range &= std::abs(value) <= static_cast<float>(limits::magnitude);
    }
  }
  if (in_range) return;
  require_finite(features, rows, !scaling.fills.empty());
  fail("a feature lies so far outside the range seen in training that float32 cannot hold it");
}

}  // namespace polytome::cpu
