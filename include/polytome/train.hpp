#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "polytome/data.hpp"
#include "polytome/model.hpp"
#include "polytome/options.hpp"

namespace polytome {

struct Progress {
  std::size_t member = 0;  ///< Counted from 0; there are several with one network per label.
  std::size_t members = 1;
  std::size_t epoch = 0;   ///< Counted from 1.
  std::size_t epochs = 0;  ///< The most there can be.
  bool full_batch = false;
  bool may_stop_early = false;
  bool epoch_ended = false;
  double fraction = 0;  ///< An estimate of the share of this member's training that is done.
  Epoch scores;         ///< Within an epoch: over its batches so far.
  /// The member's network as it is now. Valid only during the callback.
  const std::function<Network()>* network = nullptr;

  /// One line with the loss and the time left, given the seconds so far. With a `width`, it has a
  /// bar and fits that many columns.
  [[nodiscard]] std::string to_text(double seconds, std::size_t width = 0) const;
};

/// What a training run may have besides its data and options. Callbacks run on the calling thread.
struct Context {
  /// Takes the place of the validation split.
  std::optional<Data> validation;
  /// Carry on from this model, with its layers, classes, scaling and optimizer state.
  std::optional<Model> start;
  /// Leave the optimizer's state in the model, so that it can be a `start` with nothing lost.
  bool keep_optimizer_state = false;
  /// Called as training starts, after each epoch, and about 20 times a second in between. Return
  /// false to stop with the best model so far, whose outcome is then Outcome::interrupted.
  std::function<bool(const Progress&)> on_progress;
  /// Receives what training does: the target and column types taken, and how it ended.
  OnNote on_note;
  /// Receives what may be a mistake in the data, such as cells and columns that were left out.
  OnNote on_warning;
};

Model train(const Data& data, const Options& options = {}, const Context& context = {});

/// The loss that training minimizes, on other rows: weighted, divided by the rows, and with the
/// penalty. Also the unweighted accuracy, which for multi-label is per label.
Epoch training_scores(const Model& model, const Arrays& arrays, std::size_t threads = 0);

}  // namespace polytome
