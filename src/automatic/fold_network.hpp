#pragma once

#include "automatic/held_out.hpp"
#include "automatic/knots.hpp"
#include "fit/network_trainer.hpp"

namespace polytome {

/// Trains the network of one recipe on one fold, in cycles of the learning rate.
class FoldNetwork {
 public:
  FoldNetwork(const Prepared& prepared, const Plan& plan, const HeldOut& held, const Recipe& recipe,
              const Fold& fold, const KnotPlacer& placer, std::uint64_t seed, std::size_t threads);

  /// Takes `steps` steps, from one point of a cycle to another. A cycle runs from 0 to 1.
  void advance(double from, double to, std::size_t steps);
  /// Ends a cycle, and returns the logits of the held-out rows.
  std::vector<float> measure();
  /// Remembers the present weights.
  void keep();
  /// Returns the weights that were last kept, as a member that reads the model's inputs.
  Member finish(Outcome outcome);

  void archive_state(Archive& archive);
  [[nodiscard]] Backend& backend() { return trainer_->backend(); }
  /// Returns the cost of a step, in multiplications.
  [[nodiscard]] std::size_t work() const;

 private:
  void build(const Recipe& recipe, const FirstEmbedding& first, const Eigen::ArrayXf& prior);

  const Fold& fold_;
  FoldInputs inputs_;
  ThreadPool pool_;
  Options options_;
  Problem problem_;
  Member member_;
  std::vector<float> rates_;  // Each layer's learning rate is multiplied by one of these.
  std::optional<NetworkTrainer> trainer_;
  std::uint64_t rows_before_ = 0;  // The earlier cycles took this many rows.
};

}  // namespace polytome
