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
  /// The stage is automatic training's current step, or "pictures", "counting" or "caching" while
  /// data is read. A stage reports only `fraction` and, as the loss, the best held-out one so far.
  std::string_view stage;
  std::size_t member = 0;  ///< Members count from 0. A per-label model has several.
  std::size_t members = 1;
  std::size_t epoch = 0;   ///< Epochs count from 1.
  std::size_t epochs = 0;  ///< Training runs for at most this many epochs.
  bool full_batch = false;
  bool may_stop_early = false;
  bool epoch_ended = false;
  double fraction = 0;  ///< About this fraction of the member's training is done.
  Epoch scores;         ///< Within an epoch, the scores cover its batches so far.
  /// Returns the member's current network. The pointer is valid only during the callback.
  const std::function<Network()>* network = nullptr;

  /// Returns one line with the loss and the time left, given the seconds so far. With a `width`,
  /// the line has a bar and fits that many columns.
  [[nodiscard]] std::string to_text(double seconds, std::size_t width = 0) const;
};

/// The cost of predicting `predicted` for a row of class `actual`.
struct Cost {
  std::string actual;
  std::string predicted;
  double cost = 0;
};

/// Reads a table with a row per true class, named in its first column, and a column per predicted
/// class; or one with the columns actual, predicted and cost.
std::vector<Cost> read_costs(const std::filesystem::path& path);

/// A training row that looks mislabelled to the members that did not train on it.
struct Suspect {
  std::size_t index = 0;  ///< The index counts the data's rows from 0.
  std::size_t place = 0;  ///< This is the row's number in its file, as messages give it.
  std::size_t label = 0;  ///< It indexes the given class, or the label most in doubt.
  /// This is the likeliest class or, for multi-label, 1 if the row should have the label, else 0.
  std::size_t suggested = 0;
  float probability = 0;  ///< This is the probability that the given label is right.
  float suggested_probability = 0;
  std::string file;  ///< Only a picture that came from a file has a name here.
};

/// Returns the suspects as CSV text with a header.
std::string suspects_to_csv(const Model& model, std::span<const Suspect> suspects);

/// Holds a run's optional inputs besides its data and options. Callbacks run on the calling thread.
struct Context {
  /// This data takes the place of the validation split.
  std::optional<Data> validation;
  /// Training continues from this model, with its layers, classes, scaling and optimizer state.
  std::optional<Model> start;
  /// If true, the data may have classes that `start` lacks. They are numbered after its own, which
  /// keep their numbers.
  bool may_add_classes = false;
  /// These processes train together, each on its shard of the data's files, and each gets the
  /// model. `on_progress` must then return the same value in all of them.
  Group* group = nullptr;
  /// Leave the optimizer's state in the model, so that it can be a `start` with nothing lost.
  bool keep_optimizer_state = false;
  /// Makes the model choose the class of least expected cost. Pairs that are not listed cost 1 for
  /// a mistake and otherwise 0.
  std::vector<Cost> costs;
  /// The automatic model passes this the rows that it would label differently, and at least a tenth
  /// of all rows, most doubtful first. Every row is then held out once, however large the data,
  /// unless the split is by time.
  std::function<void(std::span<const Suspect>)> on_suspects;
  /// This is called as training starts, after each epoch, and about 20 times a second in between.
  /// Return false to stop with the best model so far, whose outcome is then Outcome::interrupted.
  std::function<bool(const Progress&)> on_progress;
  /// Receives notes on the run: the target and column types that it chose, and how it ended.
  OnNote on_note;
  /// Receives warnings of possible mistakes in the data, such as cells and columns left out.
  OnNote on_warning;
};

Model train(const Data& data, const Options& options = {}, const Context& context = {});

/// Returns the training objective on other rows: the weighted loss divided by the row count, plus
/// the penalty. Also returns the unweighted accuracy, which for multi-label is per label.
Epoch training_scores(const Model& model, const Arrays& arrays, std::size_t threads = 0);

}  // namespace polytome
