#pragma once

#include "fit/problem.hpp"
#include "solve/minibatch.hpp"

namespace polytome {

/// Trains one network in minibatches, on its device. Every network is trained through this. Its
/// callers differ only in their schedule: fit/minibatch.cpp runs epochs with early stopping, and
/// the automatic model runs cycles of the learning rate.
class NetworkTrainer {
 public:
  /// Starts from the member's weights and optimizer state. The trainer borrows the problem.
  NetworkTrainer(const Problem& problem, const Member& member);

  [[nodiscard]] Minibatches& batches() { return batches_; }
  [[nodiscard]] Backend& backend() { return *backend_; }

  /// Writes the present weights into a network of this shape, with any gains multiplied in.
  void read(Network& network);
  [[nodiscard]] OptimizerState optimizer_state();
  /// Adds the scores on the validation rows, if there are any. The loss includes the penalty.
  void validate(Epoch& epoch);
  void archive_state(Archive& archive);

 private:
  const Problem& problem_;
  std::vector<Layer> layers_;
  std::size_t parameter_count_;
  std::unique_ptr<Backend> backend_;
  Minibatches batches_;
};

}  // namespace polytome
