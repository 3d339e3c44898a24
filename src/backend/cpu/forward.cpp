#include "backend/cpu/forward.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace polytome::cpu {

void gather_rows(const Kernels& kernels, const Matrix& features, const Scaling& scaling, Rows rows,
                 Block out) {
  if (kernels.gather(features, scaling, rows, out)) return;
  require_finite(features, rows);
  fail("a feature lies so far outside the range seen in training that float32 cannot hold it");
}

void gather_block(const Kernels& kernels, const Matrix& features, const Scaling& scaling, Rows rows,
                  Block by_row, Block by_feature) {
  gather_rows(kernels, features, scaling, rows, by_row);
  kernels.transpose(by_row, rows.size(), features.columns, by_feature);
}

}  // namespace polytome::cpu
