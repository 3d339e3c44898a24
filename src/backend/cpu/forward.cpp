#include "backend/cpu/forward.hpp"

#include "base/fail.hpp"

namespace polytome::cpu {

void gather_rows(const Kernels& kernels, const Matrix& features, const Scaling& scaling, Rows rows,
                 Span columns, Block out) {
  if (kernels.gather(features, scaling, rows, columns, out)) return;
  require_finite(features, rows);
  fail("a feature lies so far outside the range seen in training that float32 cannot hold it");
}

}  // namespace polytome::cpu
