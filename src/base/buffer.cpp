#include "base/buffer.hpp"

#include <sys/mman.h>

#include <cstring>
#include <new>

#include "base/arithmetic.hpp"

namespace polytome {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

bool is_mapped(std::size_t bytes) { return bytes >= huge_page; }

void* checked(void* mapping) {
  if (mapping == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
  return mapping;
}

}  // namespace

Memory::~Memory() {
  if (is_mapped(bytes_)) {
    munmap(data_, bytes_);
  } else {
    operator delete(data_, std::align_val_t{cache_line});
  }
}

void Memory::forget(std::size_t bytes) {
  if (is_mapped(bytes_)) madvise(data_, bytes / huge_page * huge_page, MADV_DONTNEED);
}

void Memory::grow(std::size_t bytes) {
  if (is_mapped(bytes)) bytes = round_up(bytes, huge_page);
  if (is_mapped(bytes_)) {
    data_ = checked(mremap(data_, bytes_, bytes, MREMAP_MAYMOVE));
    bytes_ = bytes;
    return;
  }
  Memory larger;
  if (is_mapped(bytes)) {
    larger.data_ =
        checked(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    madvise(larger.data_, bytes, MADV_HUGEPAGE);  // Huge pages spare shuffled rows a TLB miss.
  } else {
    larger.data_ = std::memset(operator new(bytes, std::align_val_t{cache_line}), 0, bytes);
  }
  larger.bytes_ = bytes;
  if (bytes_ > 0) std::memcpy(larger.data_, data_, bytes_);
  swap(larger);
}

}  // namespace polytome
