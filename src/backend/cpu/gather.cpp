#include "backend/cpu/gather.hpp"

#include <cmath>

#include "base/limits.hpp"

namespace polytome::cpu {
namespace {

template <class Scale>
void unpack_rows(const SparseMatrix& packed, Rows rows, Span columns, Block out,
                 const Scale& scaled) {
  for (std::size_t j = 0; j < columns.count; ++j) out[0][j] = scaled(columns.first + j, 0);
  for (std::size_t r = 1; r < rows.size(); ++r) std::copy_n(out[0], columns.count, out[r]);
  for (std::size_t r = 0; r < rows.size(); ++r) {
    for (std::int64_t e = packed.starts[rows[r]]; e < packed.starts[rows[r] + 1]; ++e) {
      const auto j = static_cast<std::size_t>(packed.indices[e]);
      if (j - columns.first < columns.count)
        out[r][j - columns.first] = scaled(j, packed.values[e]);
    }
  }
}

}  // namespace

void gather_rows(const Kernels& kernels, const Dataset& data, Rows rows, Span columns, Block out) {
  const Scaling& scaling = *data.scaling;
  if (is_given(data.packed)) {
    if (scaling.scale.empty())
      return unpack_rows(data.packed, rows, columns, out, [](std::size_t, float x) { return x; });
    return unpack_rows(data.packed, rows, columns, out, [&](std::size_t j, float x) {
      return (x - scaling.high[j] - scaling.low[j]) * scaling.scale[j];
    });
  }
  if (kernels.gather(data.features, scaling, rows, columns, out)) return;
  bool in_range = !scaling.fills.empty();
  for (std::size_t r = 0; r < rows.size() && in_range; ++r) {
    for (std::size_t j = 0; j < columns.count; ++j) {
      float& value = out[r][j];
      if (std::isnan(value)) value = scaling.fills[columns.first + j];
      in_range &= std::abs(value) <= static_cast<float>(limits::magnitude);
    }
  }
  if (!in_range) refuse_rows(data.features, rows, scaling);
}

Upcoming upcoming_rows(const Dataset& data, Rows rows, std::size_t first_column) {
  if (is_given(data.packed)) return {};
  const auto locate = [&](const auto* values) {
    return Upcoming{reinterpret_cast<const char*>(values + first_column), data.features.columns,
                    sizeof *values, rows};
  };
  return std::visit(locate, data.features.values);
}

}  // namespace polytome::cpu
