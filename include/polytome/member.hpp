// This header defines one member of a model, and the record of its training.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "polytome/network.hpp"

namespace polytome {

/// Says why training ended.
enum class Outcome {
  untrained,
  converged,
  not_converged,
  stopped_early,
  completed,
  interrupted,
  no_optimum
};

/// Holds the scores of one epoch, or of one full-batch iteration. Losses include the penalty.
struct Epoch {
  double loss = 0;
  double accuracy = 0;
  std::optional<double> validation_loss;
  std::optional<double> validation_accuracy;
  std::optional<double> learning_rate;
};

struct History {
  std::vector<Epoch> epochs;
  std::size_t kept_epoch = 0;  ///< The model has the weights of this epoch, counted from 1.
  Outcome outcome = Outcome::untrained;
};

/// Holds what minibatch training needs to resume exactly where it stopped.
struct OptimizerState {
  std::uint64_t steps = 0;
  std::uint64_t epochs = 0;
  std::vector<float> first_moments;  ///< Moments follow Network::parameters; empty means zeros.
  std::vector<float> second_moments;
};

/// A member maps encoded rows to logits.
struct Member {
  /// Both throw a UsageError if the member is of another kind.
  [[nodiscard]] const Network& network() const;
  [[nodiscard]] Network& network();

  /// There is one alternative for each kind of member. Softmax regression is a one-layer network.
  std::variant<Network> form;
  History history;
  OptimizerState optimizer;
};

}  // namespace polytome
