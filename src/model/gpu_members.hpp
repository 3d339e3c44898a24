#pragma once

#include <mutex>

#include "backend/backend.hpp"
#include "model/predictor.hpp"

namespace polytome {

/// Runs a model's networks on a GPU. Their logits come back, and the CPU's predictor does the rest.
class GpuMembers {
 public:
  GpuMembers(const ModelParts& model, const Scaling& scaling);

  /// Concurrent calls run one at a time.
  void run(const Matrix& features, const Predictor& predictor, const Outputs& outputs);

 private:
  const ModelParts& model_;
  std::vector<Scaling> scalings_;  // There is one for each member.
  std::mutex mutex_;
  ThreadPool pool_{0};
  std::vector<std::unique_ptr<Backend>> backends_;
};

}  // namespace polytome
