// Highway compiles this file once per instruction set, and picks one at run time.
#include "backend/cpu/kernels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>
#include <utility>

#include "backend/cpu/targets.hpp"
#include "base/arithmetic.hpp"
#include "base/buffer.hpp"
#include "base/limits.hpp"
#include "polytome/system.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
// These must follow foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#define POLYTOME_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace polytome::cpu::HWY_NAMESPACE {
namespace {

#include "backend/cpu/lanes.inc"
// The formulas use the vector type, so they must follow it.
#include "formulas/activations.inc"
#include "formulas/losses.inc"
#include "formulas/updates.inc"
// The kernels use the formulas, so they come last.
#include "backend/cpu/dots.inc"
#include "backend/cpu/movement.inc"
#include "backend/cpu/multiply.inc"
#include "backend/cpu/pointwise.inc"
#include "backend/cpu/pooling.inc"
#include "backend/cpu/sparse_multiply.inc"

const Kernels* kernel_table() {
  static const Kernels table{.name = hwy::TargetName(HWY_TARGET),
                             .lanes = lanes,
                             .gather = gather,
                             .transpose = transpose,
                             .rescale = rescale,
                             .embed = embed,
                             .multiply = multiply,
                             .dots = dots,
                             .sparse_multiply = sparse_multiply,
                             .activate = activate,
                             .drop = drop,
                             .apply_slope = apply_slope,
                             .loss = loss,
                             .normalize = normalize,
                             .add = add,
                             .add_row_sums = add_row_sums,
                             .column_products = column_products,
                             .update = update,
                             .contrasts = contrasts,
                             .pool = pool};
  return &table;
}

}  // namespace
}  // namespace polytome::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace polytome::cpu {

HWY_EXPORT(kernel_table);

const Kernels& kernels() { return *HWY_DYNAMIC_DISPATCH(kernel_table)(); }

}  // namespace polytome::cpu

std::string_view polytome::simd_target() { return cpu::kernels().name; }
#endif
