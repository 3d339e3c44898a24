#pragma once

#include <optional>
#include <vector>

#include "backend/backend.hpp"
#include "data/examples.hpp"
#include "encode/encoded.hpp"
#include "fit/checkpoint.hpp"
#include "polytome/train.hpp"
#include "stream/feed.hpp"

namespace polytome {

/// Selects rows of a data set, with the weights that training gives them.
struct Subset {
  const Examples* examples = nullptr;
  const Encoded* encoded = nullptr;
  std::vector<std::uint32_t> rows;
  std::vector<float> weights;           // Every example has one; empty means 1.
  std::vector<float> positive_weights;  // For multi-label, each label has one; empty means 1.

  [[nodiscard]] bool empty() const { return rows.empty(); }
  /// Returns the view for a member whose outputs start at `first_output`.
  [[nodiscard]] Dataset dataset(std::size_t first_output) const;
};

/// Holds everything that fitting one member needs.
struct Problem {
  const Options& options;  // The options are resolved.
  const Context& context;
  ThreadPool& pool;
  Head head;
  Dataset training;
  Rows training_rows;
  Dataset validation;
  Rows validation_rows;
  std::uint64_t seed;
  std::size_t member;
  std::size_t members;
  Feed feed;
  Checkpoint* checkpoint = nullptr;

  /// Reports progress, with `network` giving the member's present state. Returns false to stop.
  [[nodiscard]] bool report(Progress progress, const std::function<Network()>& network) const {
    progress.member = member;
    progress.members = members;
    progress.network = &network;
    const bool goes_on = !context.on_progress || context.on_progress(progress);
    if (!goes_on && checkpoint != nullptr) checkpoint->insist();
    return goes_on;
  }

  /// Adds the scores on the validation rows, if there are any.
  void validate(Backend& backend, double penalty, Epoch& epoch) const;
};

inline Head head_of(Task task) { return task == Task::multiclass ? Head::softmax : Head::sigmoid; }

inline InputForm form_of(const Dataset& data, bool lazy = false) {
  if (!is_given(data.sparse)) return InputForm::dense;
  return lazy ? InputForm::lazy : InputForm::sparse;
}

void refuse_unseen_classes(const Examples& examples, const ModelParts& model);

/// Returns the penalty that gives scikit-learn's objective for rows of this total weight. The
/// sigmoid loss is a mean over labels, whereas scikit-learn's separate models sum.
inline double l2_for(double c, double total_weight, Head head, std::size_t outputs) {
  return 1 / (c * total_weight * (head == Head::sigmoid ? static_cast<double>(outputs) : 1));
}

/// Σ l2 / 2 · ‖W‖²
double penalty_of(const Network& network);

/// Trains in minibatches with early stopping, starting from the member's weights.
void fit_in_minibatches(const Problem& problem, Member& member);

/// `mean_squares` are those of the scaled inputs, where they are dense.
/// Returns the outputs that have no optimum, as separated_outputs finds them.
std::vector<std::size_t> fit_in_full_batches(const Problem& problem,
                                             const std::vector<double>& mean_squares,
                                             Member& member);

}  // namespace polytome
