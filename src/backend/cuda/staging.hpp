#pragma once

#include <array>
#include <vector>

#include "backend/backend.hpp"
#include "backend/cuda/queue.hpp"

namespace polytome::cuda {

/// Brings batches to the device. They collect in one slot of pinned memory, which is sent while the
/// device works on an earlier slot. Features that stay in memory and fit are sent only once.
///
/// A slot goes through `make_room` and `add` for each batch, then `send`, the work on it, and
/// `finish`.
class Staging {
 public:
  static constexpr std::size_t slot_count = 3;

  /// A slot holds at most `most_batches` batches, for a network of this many outputs and layers.
  Staging(Queue& queue, ThreadPool& pool, std::size_t most_batches, std::size_t outputs,
          std::size_t layers);

  /// Prepares for batches of up to `rows` rows of this data, and returns whether the present slot
  /// has room for one. An empty slot always has.
  bool make_room(const Dataset& data, std::size_t rows);
  /// Adds a batch of the data that make_room last saw. The slot must have room for it.
  void add(const Step& step, bool drops, std::span<const float> weights = {});

  [[nodiscard]] std::size_t batch_count() const { return batch_count_; }
  [[nodiscard]] std::size_t most_rows() const { return most_rows_; }
  [[nodiscard]] std::size_t slot() const { return slot_; }
  /// Each slot starts with a job for the fused kernel, which its batches follow.
  [[nodiscard]] FusedJob& job_on_host() const;
  [[nodiscard]] FusedJob* job_on_device() const;
  [[nodiscard]] const Batch* batches_on_device(std::size_t slot) const;

  /// Sends the slot. The queue, which may be another network's, first waits for the work on the
  /// slot before it.
  void send(Queue& queue);
  /// Marks the end of the queue's work on the slot, and turns to the next one.
  void finish(Queue& queue);
  /// Makes this network's own queue wait for the work on every slot.
  void rejoin();

  /// Throws the DataError for a row whose scaled features are out of range.
  [[noreturn]] void refuse(std::uint32_t row) const;

 private:
  void bind(const Dataset& data);
  RowsView whole_or_gathered(std::span<const std::byte> matrix);
  const float* constants(std::span<const float> values);
  [[nodiscard]] std::size_t header_bytes() const;
  [[nodiscard]] std::size_t bytes_for(std::size_t rows) const;
  [[nodiscard]] Event& latest() const { return *done_.at((slot_ + slot_count - 1) % slot_count); }
  /// Takes room in the slot, and points `on_device` to where it will arrive.
  template <class T>
  T* take(std::size_t count, const T*& on_device);
  const void* gather(const void* matrix, std::size_t stride, std::size_t row_bytes, Rows rows);

  Queue& queue_;
  ThreadPool& pool_;
  std::size_t most_batches_, outputs_, layers_;
  DeviceCopies constants_;
  Dataset data_;
  Batch common_{};  // Every batch starts with these fields, which depend only on the data.
  std::span<const std::byte> features_;
  std::size_t slot_bytes_ = 0;
  Array<std::byte> host_, device_;
  std::array<std::unique_ptr<Event>, slot_count> done_;
  std::size_t slot_ = 0;
  std::size_t batch_count_ = 0;
  std::size_t most_rows_ = 0;
  std::size_t used_ = 0;
};

}  // namespace polytome::cuda
