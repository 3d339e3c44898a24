// From data and options to a model: choose the rows, fit the encoder, build and fit the members.
#include "polytome/train.hpp"

#include <malloc.h>
#include <xxhash.h>
#include <algorithm>
#include <bit>
#include <cmath>

#include "automatic/automatic.hpp"
#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "data/duplicates.hpp"
#include "data/split.hpp"
#include "fit/members.hpp"
#include "load/load.hpp"
#include "load/targets.hpp"
#include "model/summary.hpp"
#include "options/resolve.hpp"
#include "scale/feeder.hpp"
#include "train/costs.hpp"
#include "train/fit_encoder.hpp"
#include "train/problem.hpp"
#include "train/weights.hpp"

namespace polytome {
namespace {

Circumstances circumstances_of(const Data& data, const Context& context) {
  const auto* arrays = std::get_if<Arrays>(&data);
  Circumstances circumstances{.from_file = arrays == nullptr,
                              .from_frame = arrays != nullptr && arrays->frame,
                              .has_validation = context.validation.has_value()};
  if (context.start) circumstances.start = kind_of(context.start->parts());
  return circumstances;
}

Options checked(Options options, const Context& context) {
  if (context.on_suspects && (options.model != ModelKind::automatic || context.validation)) {
    fail<UsageError>(
        "`suspects` applies only to the automatic model without separate validation data");
  }
  if (!context.costs.empty() && options.min_recall) {
    fail<UsageError>("`costs` and `min_recall` each set the decisions; give one of them");
  }
  if (options.device == Device::cuda && context.group != nullptr)
    fail<UsageError>("`device` cuda does not apply with several processes");
  require_device(*options.device);
  return options;
}

void report_reading(const Context& context, std::string_view stage, double share) {
  if (!context.on_progress || context.on_progress({.stage = stage, .fraction = share})) return;
  throw Interrupted("interrupted before there was a model to save");
}

/// In a group, one process speaks for all.
Notes notes_of(const Context& context) {
  if (context.group != nullptr && context.group->rank() > 0) return {};
  return {context.on_note, context.on_warning ? context.on_warning : context.on_note,
          [&context](double share) { report_reading(context, "pictures", share); }};
}

/// Returns roughly the memory that the table's rows take once they are encoded.
std::size_t encoded_bytes(const Table& table, const ModelParts& model) {
  const Encoder& encoder = model.encoder;
  if (!encoder.sparse)
    return encoder.columns.empty() ? 0 : 4 * count_inputs(model.schema, encoder) * table.rows;
  // A byte of text gives about three entries, which are also transposed.
  std::size_t bytes = table.bytes();
  for (const TableColumn& column : table.columns)
    bytes += column.type == ColumnType::text ? 40 * table.texts[column.slot].bytes() : 0;
  return bytes;
}

/// Returns the validation rows or, if they need more than a quarter of the memory, a sample of
/// them.
Examples load_validation_rows(const Data& data, const Options& options, const ModelParts& model,
                              ThreadPool& pool, const Notes& notes) {
  const std::size_t most_bytes = memory_budget(options) / 4;
  if (std::holds_alternative<Arrays>(data) || model.encoder.image)
    return load_examples(data, options, &model, pool, notes);
  try {
    Examples all = load_examples(data, options, &model, pool, notes, {.most_bytes = most_bytes});
    if (encoded_bytes(all.table, model) <= most_bytes) return all;
  } catch (const TooLarge&) {
    malloc_trim(0);
  }
  if (!is_repeatable(data))
    fail<UsageError>(
        "the validation data is a stream that needs more than `memory`; save it as a file");
  const Sampler sampler(most_bytes / 2, model.schema.label_separator, nullptr);
  const auto open = [&] { return sampler.sample(open_part(data, options, &model, {}), pool); };
  Examples sample = load_examples(data, options, &model, pool, notes, {.open = open});
  notes.tell("Validating on a sample of the {} of {}, to stay within `memory`",
             count_of(sample.table.population, "row"), sample.source());
  return sample;
}

class Training {
 public:
  /// With `from_feed`, the rows in memory are only a sample. Without, it may throw TooLarge.
  Training(const Data& data, const Options& options, const Context& context, bool from_feed)
      : context_(context),
        start_(context.start ? &context.start->parts() : nullptr),
        options_(checked(resolve(options, circumstances_of(data, context)), context)),
        notes_(notes_of(context)),
        pool_(static_cast<std::size_t>(*options_.threads)) {
    if (options_.checkpoint) checkpoint_.emplace(options_, context.group);
    Portion portion;
    if (from_feed) {
      feeder_.emplace(data, options_, context, pool_);
      portion.open = [&] { return feeder_->open_sample(start_); };
    } else if (!std::holds_alternative<Arrays>(data)) {
      portion.most_bytes = most_bytes_ = memory_budget(options_) / 4 * 3;
    }
    examples_ = load_examples(data, options_, start_, pool_, notes_, portion);
  }

  Model run() {
    if (start_ != nullptr) {
      carry_on();
    } else {
      model_ = {.task = examples_.task, .classes = examples_.classes, .schema = examples_.schema};
    }
    if (!context_.costs.empty()) model_.decision.costs = cost_matrix(context_.costs, model_);
    choose_rows();
    encode();
    if (feeder_) start_feed();
    if (context_.validation) load_validation();
    if (automatic()) {
      fit_automatic({options_, context_, notes_, pool_, training_, validation_, clusters_,
                     class_weights_, mean_squares_, total_weight_, feed_},
                    started_, model_);
    } else {
      build_members();
      notes_.tell("{}", describe_plan());
      fit_members();
    }
    model_.annotations = "{}";
    model_.options = options_json(options_);
    notes_.tell("{}", describe_outcome(model_));
    return Model(std::move(model_));
  }

 private:
  [[nodiscard]] bool full_batch() const { return options_.optimizer == Optimizer::lbfgs; }
  [[nodiscard]] bool automatic() const { return options_.model == ModelKind::automatic; }
  [[nodiscard]] bool minibatch() const { return !automatic() && !full_batch(); }
  /// Whether more rows may follow, perhaps of classes that these lack.
  [[nodiscard]] bool streams() const { return context_.keep_optimizer_state && minibatch(); }
  [[nodiscard]] bool normalizes() const { return options_.normalize_weights.value_or(true); }

  void carry_on() {
    model_ = *start_;
    restore_every_feature(model_);
    const auto added = std::span(examples_.classes).subspan(model_.classes.size());
    if (!context_.may_add_classes || added.empty()) return refuse_unseen_classes(examples_, model_);
    if (!model_.decision.costs.empty() && context_.costs.empty())
      fail<UsageError>("the model has costs, but none for {}; give `costs`", quote_some(added));
    notes_.warn("New classes: {}", quote_some(added));
    add_classes(examples_.classes, model_);
    examples_.task = model_.task;
  }

  /// The labelled rows of known classes that have any weight.
  Subset usable_rows(const Examples& examples, bool finds_class_weights) {
    Subset subset{.examples = &examples};
    std::size_t unseen = 0;
    subset.rows.reserve(examples.rows());
    for (std::uint32_t row = 0; row < examples.rows(); ++row) {
      if (!examples.is_labelled(row)) continue;
      if (examples.targets.empty() &&
          static_cast<std::size_t>(examples.labels[row]) >= model_.classes.size()) {
        ++unseen;
      } else {
        subset.rows.push_back(row);
      }
    }
    if (const std::size_t blank = examples.rows() - unseen - subset.rows.size();
        blank > 0 && !(feeder_ && finds_class_weights)) {
      notes_.warn("Left out {} of {} with no label", count_of(blank, "row"), examples.source());
    }
    if (unseen > 0) {
      const auto others = std::span(examples.classes).subspan(model_.classes.size());
      if (subset.empty()) refuse_foreign_labels(examples.source(), others, model_.classes);
      notes_.warn("Left out {} of {} with classes that training lacks: {}", count_of(unseen, "row"),
                  examples.source(), quote_some(others));
    }
    if (subset.empty()) fail("{} has no row with a usable label", examples.source());

    if (finds_class_weights && !options_.class_weight.empty()) {
      class_weights_ =
          class_weights(options_.class_weight, examples.classes, {examples, subset.rows});
    }
    // Keras, which does not normalize, weighs classes in training only.
    const bool weighs_classes = !automatic() && (finds_class_weights || normalizes());
    subset.weights = row_weights(examples, subset.rows,
                                 weighs_classes ? class_weights_ : std::span<const float>());
    if (model_.task == Task::multilabel && !automatic()) subset.positive_weights = class_weights_;
    if (!subset.weights.empty() && normalizes()) {
      std::erase_if(subset.rows, [&](std::uint32_t row) { return subset.weights[row] == 0; });
      if (subset.empty()) fail("every row of {} has a weight of zero", examples.source());
    }
    return subset;
  }

  void require_two_classes() const {
    if (start_ != nullptr || model_.task == Task::multilabel) return;
    const std::int32_t first = examples_.class_of(training_.rows[0]);
    const auto differs = [&](std::uint32_t row) { return examples_.class_of(row) != first; };
    if (model_.classes.size() > 1 && streams()) return;
    if (std::ranges::any_of(training_.rows, differs)) return;
    fail("{} has only one class, {}; a classifier needs rows of at least two", examples_.source(),
         quote(model_.classes[first]));
  }

  void choose_rows() {
    training_ = usable_rows(examples_, true);
    training_.encoded = &encoded_;
    require_two_classes();
    // Larger data is read faster in its own order, and differs only by rounding.
    constexpr std::size_t cached_values = std::size_t{1} << 20;
    const Table& table = examples_.table;
    const std::size_t values = is_given(table.sparse)
                                   ? table.sparse.starts[table.rows] * examples_.outputs()
                                   : table.rows * table.numbers.columns;
    if (full_batch() && values <= cached_values && table.texts.empty() && !feeder_) {
      merge_duplicates(examples_, training_.rows, training_.weights);
    }
    if ((full_batch() || context_.validation) &&
        !(examples_.groups.empty() && examples_.times.empty())) {
      fail<UsageError>("groups and times apply only where training holds out rows of its own");
    }
    if (automatic() && !context_.validation && !feeder_)
      clusters_ = Clusters(examples_, training_.rows, pool_);
    if ((minibatch() || (automatic() && feeder_)) && !context_.validation) hold_out_rows();
    total_weight_ = normalizes() ? normalize(training_.weights, training_.rows)
                                 : static_cast<double>(training_.rows.size());
    if (minibatch() && !options_.batch_size) {
      options_.batch_size = std::clamp<std::size_t>(
          std::bit_floor(std::max(training_.rows.size(), table.population) / 100), 32, 256);
    }
  }

  void hold_out_rows() {
    const bool wanted = automatic() || (*options_.patience > 0 && training_.rows.size() >= 50);
    double fraction = options_.validation_fraction.value_or(wanted ? 0.1 : 0);
    if (minibatch()) options_.validation_fraction = fraction;
    // Of all the rows, but at most half of those in memory.
    if (feeder_)
      fraction = std::min(fraction * ratio(examples_.table.population, examples_.rows()),
                          std::max(fraction, 0.5));
    if (fraction == 0) return;
    Split split = one_split(examples_, training_.rows, Clusters(examples_, training_.rows, pool_),
                            fraction, static_cast<std::uint64_t>(*options_.seed));
    training_.rows = std::move(split.training);
    validation_ = {&examples_, &encoded_, std::move(split.validation), training_.weights,
                   training_.positive_weights};
    if (normalizes()) normalize(validation_.weights, validation_.rows);
  }

  [[nodiscard]] Feeder::Sample sample() const {
    Feeder::Sample sample{.population = examples_.table.population,
                          .report = std::bind_front(report_reading, std::cref(context_))};
    for (const std::uint32_t row : validation_.rows)
      sample.held_out.insert(examples_.table.place_of(row));
    return sample;
  }

  void start_feed() {
    if (minibatch() && model_.encoder.sparse && context_.group != nullptr)
      fail<UsageError>("on sparse inputs, several processes can train only `model` linear");
    if (automatic() && !context_.validation && validation_.empty())
      fail("{} has too few rows to hold any out", examples_.source());
    const Feeder::Weights weights = feeder_->fill(model_, sample(), notes_);
    class_weights_ = weights.of_classes;
    total_weight_ = weights.total;
    feed_ = feeder_->feed();
  }

  void load_validation() {
    validation_examples_ =
        load_validation_rows(*context_.validation, options_, model_, pool_, notes_);
    validation_ = usable_rows(validation_examples_, false);
    if (normalizes()) normalize(validation_.weights, validation_.rows);
    validation_encoded_ = encoded(validation_examples_.table, false);
    validation_.encoded = &validation_encoded_;
  }

  Encoded encoded(Table& table, bool is_fitted_on) {
    Remarks remarks;
    Encoded result(table, Transformer(model_.schema, model_.encoder), pool_, remarks);
    if (is_fitted_on) {  // Its rare values, and those of its held-out rows, are no surprise.
      using Kind = Remarks::Kind;
      for (const Kind kind : {Kind::unknown_category, Kind::unknown_index, Kind::missing})
        remarks.forget(kind);
    }
    remarks.report(table.source, model_.schema.feature_names, notes_);
    return result;
  }

  ColumnMoments moments_of(const Matrix& matrix, std::span<const double> origin = {}) {
    return column_moments(matrix, origin, training_.rows, training_.weights, pool_);
  }

  void encode() {
    Table& table = examples_.table;
    const bool needs_moments = start_ == nullptr || full_batch();
    ColumnMoments moments =
        needs_moments ? moments_of(table.numbers, table.store.origin()) : ColumnMoments();
    if (start_ == nullptr) {
      EncoderPlan plan{
          .rows = training_.rows,
          .weights = training_.weights,
          .copies = examples_.weights,
          .scales = options_.scale == Scale::automatic,
          .centers = full_batch(),
          .robust = automatic(),
          .is_image = examples_.schema.shape.size() > 1 &&
                      std::holds_alternative<const std::uint8_t*>(table.numbers.values),
          .is_picture = examples_.image.has_value(),
          .more_rows = streams() || (is_given(table.sparse) && table.population > table.rows),
          .first_units = options_.hidden.empty() ? examples_.outputs() : options_.hidden[0]};
      if (feeder_) {
        plan.count_terms = [&](const Encoder& typed, Vocabularies& vocabularies) {
          model_.encoder = typed;
          feeder_->count_terms(model_, sample(), vocabularies);
        };
      }
      model_.encoder = fit_encoder(table, moments, plan, pool_, notes_);
      model_.encoder.image = examples_.image;
    }
    const std::size_t inputs = count_inputs(model_.schema, model_.encoder);
    if (inputs == 0) fail("{} has no feature whose values recur in two rows", examples_.source());
    if (encoded_bytes(table, model_) > most_bytes_) throw TooLarge();
    encoded_ = encoded(table, start_ == nullptr);
    const Encoder& encoder = model_.encoder;
    if (!needs_moments || encoder.sparse) return;
    if (encoded_.is_copy()) moments = moments_of(encoded_.inputs().dense);
    const bool scaled = !encoder.columns.empty();
    for (std::size_t j = 0; j < moments.means.size(); ++j) {
      const double offset = moments.means[j] - (scaled ? 0 : encoder.centers[j]);
      const double scale = scaled ? 1 : encoder.scales[j];
      mean_squares_.push_back((moments.variances[j] + offset * offset) * scale * scale);
    }
  }

  [[nodiscard]] Head head() const { return head_of(model_.task); }

  void build_members() {
    if (start_ == nullptr) {
      const std::size_t inputs = count_inputs(model_.schema, model_.encoder);
      model_.members = new_members(options_, model_.task, inputs, examples_.outputs());
    }
    std::size_t first_output = 0;
    for (Member& member : model_.members) {
      Layer& last = member.network.layers.back();
      member.history = {};
      if (start_ == nullptr && !streams()) {
        start_at_class_rates(training_.dataset(first_output), training_.rows, head(),
                             member.network);
        silence_idle_inputs(training_.dataset(0), training_.rows, mean_squares_, member.network);
      }
      if (options_.C) last.l2 = l2_for(*options_.C, total_weight_, head(), last.units);
      first_output += last.units;
    }
  }

  /// Of all that decides the model, apart from the options that a checkpoint lists.
  [[nodiscard]] std::uint64_t hash_of_run() const {
    std::uint64_t hash = feeder_ ? feeder_->hash() : 0;
    const auto add = [&](auto values) {
      hash = XXH3_64bits_withSeed(values.data(), values.size_bytes(), hash);
    };
    for (const Subset* subset : {&training_, &validation_}) {
      if (subset->empty()) continue;
      const Dataset data = subset->dataset(0);
      const std::size_t entries = is_given(data.sparse) ? data.sparse.starts[data.sparse.rows] : 0;
      std::visit(
          [&](const auto* values) {
            add(std::span(values, data.features.rows * data.features.columns));
          },
          data.features.values);
      add(std::span(data.sparse.indices, entries));
      add(std::span(data.sparse.values, entries));
      add(data.labels);
      add(subset->examples->targets);
      add(data.weights);
      add(std::span(subset->rows));
    }
    for (const Member& member : start_ != nullptr ? start_->members : std::span<const Member>())
      add(std::span(member.network.parameters));
    return hash;
  }

  void fit_members() {
    const std::size_t first =
        checkpoint_
            ? checkpoint_->begin(options_json(options_), hash_of_run(), model_.members, notes_)
            : 0;
    for (std::size_t m = first; m < model_.members.size(); ++m) {
      Member& member = model_.members[m];
      const std::size_t first_output = feed_.first_output = m;  // Several members have one each.
      const Problem problem{.options = options_,
                            .context = context_,
                            .pool = pool_,
                            .head = head(),
                            .training = training_.dataset(first_output),
                            .training_rows = training_.rows,
                            .validation = validation_.dataset(first_output),
                            .validation_rows = validation_.rows,
                            .seed = member_seed(options_, m),
                            .member = m,
                            .members = model_.members.size(),
                            .feed = feed_,
                            .checkpoint = checkpoint_ ? &*checkpoint_ : nullptr};
      if (full_batch()) {
        member.optimizer = {};
        fit_in_full_batches(problem, mean_squares_, member);
      } else {
        fit_in_minibatches(problem, member);
      }
      if (member.history.outcome == Outcome::interrupted) return;
    }
    if (checkpoint_) checkpoint_->finish();
  }

  [[nodiscard]] std::string describe_plan() const {
    std::string plan = fmt::format("Training {} on {}", describe_architecture(model_),
                                   describe_size(model_, feed_.count(training_.rows)));
    if (!validation_.empty()) {
      plan += fmt::format("; validating on {}", count_of(validation_.rows.size(), "row"));
    }
    return plan;
  }

  TimeBudget::Clock::time_point started_ = TimeBudget::Clock::now();
  const Context& context_;
  const ModelParts* start_;
  Options options_;
  Notes notes_;
  ThreadPool pool_;
  std::optional<Checkpoint> checkpoint_;
  std::optional<Feeder> feeder_;
  Feed feed_;
  std::size_t most_bytes_ = -1;
  Examples examples_;
  Examples validation_examples_;
  Encoded encoded_;
  Encoded validation_encoded_;
  ModelParts model_;
  Subset training_;
  Subset validation_;
  Clusters clusters_;
  std::vector<float> class_weights_;
  double total_weight_ = 0;
  std::vector<double> mean_squares_;  // of the dense inputs
};

}  // namespace

Model train(const Data& data, const Options& options, const Context& context) {
  try {
    return Training(data, options, context, context.group != nullptr).run();
  } catch (const TooLarge&) {
    malloc_trim(0);
  }
  return Training(data, options, context, true).run();
}

}  // namespace polytome
