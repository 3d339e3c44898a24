// Limits Highway to a baseline, SSE4, AVX2, one AVX-512 and NEON. Include this before Highway.
#pragma once

// Highway 1.0.3 has no names for SSE2 (bit 14) and NEON without AES (bit 29).
#define HWY_DISABLED_TARGETS                                                             \
  (~(HWY_SCALAR | HWY_EMU128 | (1LL << 14) | HWY_SSE4 | HWY_AVX2 | HWY_AVX3 | HWY_NEON | \
     (1LL << 29)))
