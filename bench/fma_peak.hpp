#pragma once

/// The float32 GFLOP/s of nothing but fused multiply-adds, on every available core at once.
double measure_fma_peak();
