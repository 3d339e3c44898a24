#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace polytome {

/// Treats subnormal numbers as zero on this thread until the scope ends. Decaying weights and
/// moments pass through that range, where arithmetic can be a hundred times slower.
class FlushSubnormals {
 public:
  FlushSubnormals() : saved_(read()) {
    if (changes()) write(saved_ | flush_bits);
  }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals() {
    if (changes()) write(saved_);
  }

 private:
  /// Writing the mode stalls the pipeline, so a nested scope skips the write.
  [[nodiscard]] bool changes() const { return (saved_ & flush_bits) != flush_bits; }

#ifdef __x86_64__
  static constexpr std::uint64_t flush_bits = 0x8040;  // MXCSR: flush to zero, denormals are zero
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elifdef __aarch64__
  static constexpr std::uint64_t flush_bits = 1U << 24;  // FPCR: flush to zero
  static std::uint64_t read() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "Polytome supports x86-64 and AArch64"
#endif

  std::uint64_t saved_;
};

}  // namespace polytome
