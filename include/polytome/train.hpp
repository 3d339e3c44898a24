#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "polytome/data.hpp"
#include "polytome/group.hpp"
#include "polytome/model.hpp"
#include "polytome/options.hpp"

namespace polytome {

struct Progress {
  /// What automatic training is working on, or "pictures", "counting" or "caching" while data is
  /// read. It gives only `fraction` and, as the loss, the best held-out one so far.
  std::string_view stage;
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

/// The cost of answering `predicted` for a row of class `actual`.
struct Cost {
  std::string actual;
  std::string predicted;
  double cost = 0;
};

/// Reads a table with a row per true class, named in its first column, and a column per predicted
/// class; or one with the columns actual, predicted and cost.
std::vector<Cost> read_costs(const std::filesystem::path& path);

/// A training row whose label the members that did not train on it doubt.
struct Suspect {
  std::size_t index = 0;  ///< Among the data's rows, from 0.
  std::size_t place = 0;  ///< Its row in a file, as messages count them.
  std::size_t label = 0;  ///< An index into the classes; for multi-label, the label most in doubt.
  /// The likeliest class; for multi-label, 1 if the row should have the label and otherwise 0.
  std::size_t suggested = 0;
  float probability = 0;  ///< That the given label is right.
  float suggested_probability = 0;
  std::string file;  ///< For a picture that has one.
};

/// CSV text, with a header.
std::string suspects_to_csv(const Model& model, std::span<const Suspect> suspects);

/// What a training run may have besides its data and options. Callbacks run on the calling thread.
struct Context {
  /// Takes the place of the validation split.
  std::optional<Data> validation;
  /// Carry on from this model, with its layers, classes, scaling and optimizer state.
  std::optional<Model> start;
  /// Whether the data may have classes that `start` lacks. They follow its own, which keep their
  /// numbers.
  bool may_add_classes = false;
  /// Train with these processes, each on its share of the data's files. Every one gets the model.
  /// `on_progress` must then answer the same in all of them.
  Group* group = nullptr;
  /// Leave the optimizer's state in the model, so that it can be a `start` with nothing lost.
  bool keep_optimizer_state = false;
  /// Makes the model choose the class of least expected cost. Pairs that are not listed cost 1 for
  /// a mistake and otherwise 0.
  std::vector<Cost> costs;
  /// For the automatic model. Receives, most doubtful first, the rows that it would label
  /// otherwise, and at least a tenth of all. Every row is then held out once, however large the
  /// data, unless the split is by time.
  std::function<void(std::span<const Suspect>)> on_suspects;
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
