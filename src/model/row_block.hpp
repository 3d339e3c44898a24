#pragma once

#include <numeric>

#include "backend/cpu/gather.hpp"
#include "backend/cpu/layout.hpp"

namespace polytome {

/// Holds consecutive encoded rows that a model's members score in turn. Dense rows are gathered
/// when a member first asks for them, so that all the members share that work.
class RowBlock {
 public:
  /// Reuses the memory of the rows before, so that a warm block allocates nothing.
  void reset(const cpu::Kernels& kernels, const Dataset& data, std::size_t total_rows,
             cpu::Span rows) {
    kernels_ = &kernels;
    data_ = &data;
    size_ = rows.count;
    numbers_.resize(std::min(2 * size_, total_rows - rows.first));
    std::ranges::iota(numbers_.span(), static_cast<std::uint32_t>(rows.first));
    has_rows_ = has_features_ = false;
  }

  [[nodiscard]] const Dataset& data() const { return *data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] Rows rows() const { return numbers_.span().first(size_); }
  /// Returns the rows of the next block, which a kernel may prefetch.
  [[nodiscard]] Rows upcoming() const { return numbers_.span().subspan(size_); }

  /// Returns the scaled dense inputs as [row][input].
  cpu::Block by_row() {
    if (std::exchange(has_rows_, true)) return by_row_.block();
    const cpu::Block block = by_row_.reshape(size_, data_->width(), kernels_->lanes);
    cpu::gather_rows(*kernels_, *data_, rows(), {0, data_->width()}, block);
    cpu::clear_padding(*kernels_, block, size_, data_->width());
    return block;
  }

  /// Returns the scaled dense inputs as [input][row].
  cpu::Block by_feature() {
    if (std::exchange(has_features_, true)) return by_feature_.block();
    const cpu::Block block = by_feature_.reshape(data_->width(), size_, kernels_->lanes);
    kernels_->transpose(by_row(), size_, data_->width(), block);
    return block;
  }

 private:
  const cpu::Kernels* kernels_ = nullptr;
  const Dataset* data_ = nullptr;
  std::size_t size_ = 0;
  Buffer<std::uint32_t> numbers_;
  cpu::OwnedBlock by_row_;
  cpu::OwnedBlock by_feature_;
  bool has_rows_ = false;
  bool has_features_ = false;
};

}  // namespace polytome
