#include "fma_peak.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>
#include <vector>

#include "backend/cpu/targets.hpp"
#include "polytome/system.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fma_peak.cpp"
#include <hwy/foreach_target.h>
// This must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

namespace {

/// Returns the number of operations done.
double spin(int rounds) {
  const hn::ScalableTag<float> tag;
  volatile float opaque = 0.5F;
  std::array<hn::Vec<decltype(tag)>, 12> chains;
  for (auto& chain : chains) chain = hn::Set(tag, opaque);
  const auto half = hn::Set(tag, opaque);
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (auto& chain : chains) chain = hn::MulAdd(chain, half, half);
  }
  for (const auto& chain : chains) opaque = hn::GetLane(chain);
  return 2.0 * rounds * static_cast<double>(chains.size() * hn::Lanes(tag));
}

}  // namespace
}  // namespace bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bench {
namespace {

HWY_EXPORT(spin);

double spin_best_target(int rounds) { return HWY_DYNAMIC_DISPATCH(spin)(rounds); }

}  // namespace
}  // namespace bench

double measure_fma_peak() {
  constexpr int rounds = 30'000'000;
  const std::size_t cores = polytome::available_threads();
  double best = 0;
  for (int attempt = 0; attempt < 10; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::thread> others;
    while (others.size() + 1 < cores) others.emplace_back(bench::spin_best_target, rounds);
    const double operations = bench::spin_best_target(rounds) * static_cast<double>(cores);
    for (std::thread& thread : others) thread.join();
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    best = std::max(best, operations / seconds.count() / 1e9);
  }
  return best;
}
#endif
