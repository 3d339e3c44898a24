#pragma once

#include "base/thread_pool.hpp"
#include "data/table.hpp"
#include "encode/transformer.hpp"

namespace polytome {

/// Holds a table's rows as a model's members read them. If they need only scaling, they stay in the
/// table; otherwise they are copied, and the table's numbers may not be read again.
class Encoded {
 public:
  Encoded() = default;
  Encoded(Table& table, const Transformer& transformer, ThreadPool& pool, Remarks& remarks,
          Device device);

  /// Returns the features, without targets or weights.
  [[nodiscard]] Dataset dataset() const;
  [[nodiscard]] bool is_copy() const { return copied_; }

 private:
  Inputs inputs_;
  Scaling scaling_;
  bool copied_ = false;
  bool packed_ = false;
  Buffer<float> dense_;
  SparseRows sparse_;
  std::unique_ptr<DeviceCopies> device_copies_ = std::make_unique<DeviceCopies>();
};

}  // namespace polytome
