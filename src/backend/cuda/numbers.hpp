// This file defines the kernels' number types, and includes the engine's formulas for them.
#pragma once

#include <array>
#include <cmath>
#include <cstring>

#include "backend/cuda/threads.hpp"
#include "formulas/update_rule.hpp"
#include "polytome/network.hpp"

#ifdef __CUDACC__
#include <cuda_bf16.h>
#endif

namespace polytome::cuda {

using std::abs, std::exp, std::expm1, std::log1p, std::sqrt, std::tanh;
POLYTOME_FORMULA float select(bool condition, float yes, float no) { return condition ? yes : no; }
POLYTOME_FORMULA float mul_add(float a, float b, float c) { return std::fma(a, b, c); }
template <class T>
POLYTOME_FORMULA T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
POLYTOME_FORMULA T min(T a, T b) {
  return b < a ? b : a;
}

#include "formulas/activations.inc"
#include "formulas/losses.inc"
#include "formulas/updates.inc"

/// A BFloat16 is the upper 16 bits of a float, rounded to the nearest.
class BFloat16 {
 public:
  BFloat16() = default;
  POLYTOME_FORMULA BFloat16(float value) {
#ifdef __CUDA_ARCH__
    bits_ = __bfloat16_as_ushort(__float2bfloat16(value));
#else
    const auto whole = std::bit_cast<std::uint32_t>(value);
    bits_ = std::isnan(value) ? 0x7fff : (whole + 0x7fff + (whole >> 16 & 1)) >> 16;
#endif
  }
  POLYTOME_FORMULA operator float() const {
    const std::uint32_t whole = std::uint32_t{bits_} << 16;
    float value = 0;
    std::memcpy(&value, &whole, sizeof value);
    return value;
  }

 private:
  std::uint16_t bits_;
};

/// A packet holds adjacent values that one instruction loads or stores.
template <class T, int count>
struct alignas(count * sizeof(T)) Packet : std::array<T, count> {
  static POLYTOME_FORMULA Packet load(const T* from) {
    return *reinterpret_cast<const Packet*>(from);
  }
  POLYTOME_FORMULA void store(T* to) const { *reinterpret_cast<Packet*>(to) = *this; }
};
using Quad = Packet<float, 4>;

/// Returns use(the activation's formula).
template <class Use>
POLYTOME_FORMULA auto with_formula(Activation activation, const Use& use) {
  switch (activation) {
    case Activation::relu: return use(Relu());
    case Activation::sigmoid: return use(Sigmoid());
    case Activation::tanh: return use(Tanh());
    case Activation::selu: return use(Selu());
    case Activation::linear: break;
  }
  return use(Linear());
}

/// Returns use(the update rule's formula).
template <class Use>
POLYTOME_FORMULA auto with_formula(UpdateRule::Kind kind, const Use& use) {
  switch (kind) {
    case UpdateRule::Kind::sgd: return use(Sgd());
    case UpdateRule::Kind::nesterov: return use(Nesterov());
    case UpdateRule::Kind::rmsprop: return use(RmsProp());
    case UpdateRule::Kind::adam: break;
  }
  return use(Adam());
}

}  // namespace polytome::cuda
