// Every choice that follows from the data's size and type, and from the effort.
#pragma once

#include <string>
#include <vector>

#include "automatic/automatic.hpp"
#include "data/split.hpp"
#include "encode/fold_inputs.hpp"

namespace polytome {

/// One kind of network.
struct Recipe {
  std::string name;
  std::vector<std::size_t> hidden;
  Activation activation = Activation::selu;
  double rate = 0.04;  // A layer's is this over the root of its fan-in.
  double dropout = 0;
  double input_dropout = 0;
  double smoothing = 0;
  std::size_t segments = 0;  // Each number is embedded with this many between its quantiles,
  std::size_t steps = 0;     // and at most this many steep ones where the classes' rates jump.
  /// A longer-trained network must be this much worse alone to be passed over: it has more
  /// variance, which averaging the members takes away.
  double allowance = 0;
  std::size_t batch_size = 0;
  std::vector<std::size_t> cycles;  // The steps of each rise and fall of the rate.
};

/// Each kind of network gets a member per fold.
struct Fold : Split {
  bool kept = true;  // Whether its members join the model, or only measure it.
  std::shared_ptr<const FoldEncoding> encoding;  // Folds that repeat a split share it.
};

struct Plan {
  std::string method;
  std::vector<Fold> folds;       // Empty where no row can be held out.
  std::size_t linear_folds = 0;  // The first ones; the rest repeat them, or hold nothing out.
  std::size_t inputs = 0;
  double energy = 0;              // The mean squared length of a row of inputs.
  std::vector<double> penalties;  // values of C, ascending
  double tolerance = 0;
  std::vector<Recipe> recipes;
};

Plan make_plan(const Prepared& prepared, const ModelParts& model);

/// Returns the problem of fitting a member to a fold. It borrows all its arguments.
Problem problem_of(const Prepared& prepared, const Fold& fold, const FoldInputs& inputs,
                   const Options& options, const Context& context, ThreadPool& pool);

}  // namespace polytome
