// The plan holds every choice that follows from the data's size and type, and from the effort.
#pragma once

#include <string>
#include <vector>

#include "automatic/automatic.hpp"
#include "data/split.hpp"
#include "encode/fold_inputs.hpp"

namespace polytome {

/// A recipe describes one kind of network.
struct Recipe {
  std::string name;
  std::vector<std::size_t> hidden;
  Activation activation = Activation::selu;
  double rate = 0.04;  // A layer's learning rate is this divided by √fan-in.
  double dropout = 0;
  double input_dropout = 0;
  double smoothing = 0;
  std::size_t segments = 0;  // Each number is embedded with this many segments between quantiles.
  std::size_t steps = 0;     // It also gets up to this many steep ones where the class rates jump.
  /// A longer-trained network is rejected only if its own loss is worse by this fraction, because
  /// it has more variance, which averaging the members removes.
  double allowance = 0;
  std::size_t batch_size = 0;
  std::vector<std::size_t> cycles;  // Each rise and fall of the rate takes this many steps.
};

/// Each kind of network gets a member per fold.
struct Fold : Split {
  bool kept = true;  // If false, the fold's members are only scored, and do not join the model.
  std::shared_ptr<const FoldEncoding> encoding;  // Folds that repeat a split share it.
};

struct Plan {
  std::string method;
  std::vector<Fold> folds;  // This is empty if no row can be held out.
  /// The linear model uses this many of the first folds. The rest repeat them or hold nothing out.
  std::size_t linear_folds = 0;
  std::size_t inputs = 0;
  double energy = 0;              // This is the mean squared norm of a row of inputs.
  std::vector<double> penalties;  // These are the values of C, in ascending order.
  double tolerance = 0;
  std::vector<Recipe> recipes;
};

Plan make_plan(const Prepared& prepared, const ModelParts& model);

/// Returns the problem of fitting a member to a fold. It borrows all its arguments.
Problem problem_of(const Prepared& prepared, const Fold& fold, const FoldInputs& inputs,
                   const Options& options, const Context& context, ThreadPool& pool);

}  // namespace polytome
