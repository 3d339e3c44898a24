#pragma once

#include <vector>

#include "backend/backend.hpp"
#include "backend/cuda/queue.hpp"

namespace polytome::cuda {

/// Brings one batch at a time to the device: its orders, and its features unless they are there.
/// Features that last and fit are sent once, and shared by every back end that reads them.
class Batch {
 public:
  struct Shape {
    std::size_t rows, features, layers, outputs;
  };
  struct Orders {
    BatchOrder* batch;
    LayerOrder* layers;
    float* positive_weights;
    RowOrder* rows;
    float* targets;  // [row][output]
  };

  Batch(Queue& queue, Shape shape);

  /// Fills in all that the data decides. The queue must be idle.
  void prepare(const Dataset& data, Rows rows, bool with_targets);
  void send();

  [[nodiscard]] const Orders& host() const { return host_; }
  [[nodiscard]] const Orders& device() const { return device_; }
  [[nodiscard]] const ColumnScaling* scaling() const { return scaling_.data(); }

 private:
  using Bytes = Array<std::byte>;
  struct Resident {
    const void* source;
    std::size_t size;
    std::shared_ptr<const Bytes> copy;  // Null if they do not fit.
  };

  [[nodiscard]] Orders orders_in(std::byte* memory) const;
  const Bytes* find_resident(std::span<const std::byte> features);
  void place_features(const Dataset& data, Rows rows);
  void send_scaling(const Scaling& scaling);

  Queue& queue_;
  Shape shape_;
  Bytes host_orders_, device_orders_;
  Orders host_{}, device_{};
  std::size_t bytes_to_send_ = 0;
  std::vector<Resident> residents_;
  Bytes host_rows_, device_rows_;
  Array<ColumnScaling> scaling_;
  const Scaling* sent_scaling_ = nullptr;
};

}  // namespace polytome::cuda
