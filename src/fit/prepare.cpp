#include "fit/prepare.hpp"

#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "backend/cpu/gather.hpp"
#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "data/duplicates.hpp"
#include "data/row_keys.hpp"
#include "data/split.hpp"
#include "encode/fit_encoder.hpp"
#include "load/targets.hpp"
#include "load/weights.hpp"
#include "options/resolve.hpp"

namespace polytome {
namespace {

/// Returns the rows that have one of the model's classes.
std::vector<std::uint32_t> labelled_rows(const Examples& examples, const ModelParts& model,
                                         const Notes& notes) {
  std::vector<std::uint32_t> rows;
  std::size_t unseen = 0;
  rows.reserve(examples.rows());
  for (std::uint32_t row = 0; row < examples.rows(); ++row) {
    if (!examples.is_labelled(row)) continue;
    if (examples.targets.empty() &&
        static_cast<std::size_t>(examples.labels[row]) >= model.classes.size()) {
      ++unseen;
    } else {
      rows.push_back(row);
    }
  }
  // A sample's count would mislead, so a source that streams gives its own.
  if (const std::size_t blank = examples.rows() - unseen - rows.size();
      blank > 0 && !examples.table.is_sample()) {
    notes.warn("Left out {} of {} with no label", count_of(blank, "row"), examples.source());
  }
  if (unseen > 0) {
    const auto others = std::span(examples.classes).subspan(model.classes.size());
    if (rows.empty()) refuse_foreign_labels(examples.source(), others, model.classes);
    notes.warn("Left out {} of {} with classes that training lacks: {}", count_of(unseen, "row"),
               examples.source(), quote_some(others));
  }
  if (rows.empty()) fail("{} has no row with a usable label", examples.source());
  return rows;
}

/// Gives the subset its weights and, if they are normalized, drops the rows of weight 0.
void weigh(Subset& subset, const Prepared& prepared, bool weighs_classes) {
  const Examples& examples = *subset.examples;
  const Run& run = prepared.run;
  const ClassWeights& of_classes = prepared.totals.class_weights;
  subset.weights = row_weights(examples, subset.rows,
                               weighs_classes ? of_classes.of_rows : std::span<const float>());
  subset.positive_weights = of_classes.of_positives;
  if (subset.weights.empty() || !run.normalizes_weights()) return;
  std::erase_if(subset.rows, [&](std::uint32_t row) { return subset.weights[row] == 0; });
  if (subset.empty()) fail("every row of {} has a weight of zero", examples.source());
}

void require_two_classes(const Prepared& prepared, const ModelParts& model) {
  if (prepared.run.start != nullptr || model.task == Task::multilabel) return;
  const Examples& examples = prepared.examples();
  const std::int32_t first = examples.class_of(prepared.training.rows[0]);
  const auto differs = [&](std::uint32_t row) { return examples.class_of(row) != first; };
  if (model.classes.size() > 1 && prepared.run.expects_more_rows()) return;
  if (std::ranges::any_of(prepared.training.rows, differs)) return;
  fail("{} has only one class, {}; a classifier needs rows of at least two", examples.source(),
       quote(model.classes[first]));
}

/// Only small data is merged. Larger data reads faster in its own order, and only rounding differs.
bool is_worth_merging(const Examples& examples) {
  constexpr std::size_t cached_values = std::size_t{1} << 20;
  const Table& table = examples.table;
  const std::size_t values = is_given(table.sparse)
                                 ? table.sparse.starts[table.rows] * examples.outputs()
                                 : table.rows * table.numbers.columns;
  return values <= cached_values && table.texts.empty() && !table.is_sample();
}

void choose_training_rows(Prepared& prepared, const ModelParts& model) {
  const Examples& examples = prepared.examples();
  const Run& run = prepared.run;
  Subset& training = prepared.training;
  training = {&examples, &prepared.encoded, labelled_rows(examples, model, run.notes)};
  if (!run.options.class_weight.empty())
    prepared.totals.class_weights = {run.options, model, {examples, training.rows}};
  weigh(training, prepared, true);
  require_two_classes(prepared, model);
  if (run.is_full_batch() && is_worth_merging(examples))
    merge_duplicates(examples, training.rows, training.weights);
}

/// Moves a part of the training rows to the validation subset, or readies them for folds.
void hold_out_rows(Prepared& prepared) {
  const Examples& examples = prepared.examples();
  const Table& table = examples.table;
  Run& run = prepared.run;
  Options& options = run.options;
  Subset& training = prepared.training;
  if (run.is_full_batch() || run.context.validation) {
    if (examples.groups.empty() && examples.times.empty()) return;
    fail<UsageError>("groups and times apply only where training holds out rows of its own");
  }
  if (run.is_automatic() && !table.is_sample()) {
    prepared.clusters = Clusters(examples, training.rows, run.pool);
    return;
  }
  double fraction = run.validation_fraction(training.rows.size());
  if (run.is_minibatch()) options.validation_fraction = fraction;
  // The fraction is of all the rows, but may take at most half of a sample.
  if (table.is_sample())
    fraction =
        std::min(fraction * std::max(ratio(table.sample.labelled_population, table.rows), 1.0),
                 std::max(fraction, 0.5));
  if (fraction == 0) return;
  prepared.clusters = Clusters(examples, training.rows, run.pool, run.rules());
  if (table.is_sample()) {
    const std::vector<std::uint32_t> all(
        std::from_range, std::views::iota(0U, static_cast<std::uint32_t>(table.rows)));
    prepared.source.examples.keys = RowKeys(table).of_rows(all, run.pool);
  }
  Split split = one_split(examples, training.rows, prepared.clusters, fraction,
                          static_cast<std::uint64_t>(*options.seed));
  // Rows that were not drawn at random would bias the score, and scaling needs to see the outliers.
  const auto added = std::ranges::stable_partition(split.validation, [&](std::uint32_t row) {
    return !table.sample.added.contains(table.place_of(row));
  });
  split.training.append_range(added);
  std::ranges::inplace_merge(split.training, split.training.end() - std::ssize(added));
  split.validation.erase(added.begin(), added.end());
  training.rows = std::move(split.training);
  Subset& validation = prepared.validation;
  validation = {&examples, &prepared.encoded, std::move(split.validation), training.weights,
                training.positive_weights};
  if (run.normalizes_weights()) normalize(validation.weights, validation.rows);
  if (run.is_automatic() && validation.empty())
    fail("{} has too few rows to hold any out", examples.source());
}

Encoded encode(Table& table, const ModelParts& model, Run& run, bool is_fitted_on) {
  Remarks remarks;
  Encoded result(table, Transformer(model.schema, model.encoder), run.pool, remarks,
                 *run.options.device);
  if (is_fitted_on) {  // Rare values in the training file, held out or not, need no warning.
    using Kind = Remarks::Kind;
    for (const Kind kind : {Kind::unknown_category, Kind::unknown_index, Kind::missing})
      remarks.forget(kind);
  }
  remarks.report(table.source, model.schema.feature_names, run.notes);
  return result;
}

RowSource::Split split_of(const Prepared& prepared) {
  return {prepared.training.rows, prepared.validation.rows,
          prepared.clusters.equal_rows_are_copies};
}

bool has_byte_pixels(const Examples& examples) {
  return examples.schema.shape.size() > 1 &&
         std::holds_alternative<const std::uint8_t*>(examples.table.numbers.values);
}

void give_encoder(const Prepared& prepared, const ColumnMoments& moments, ModelParts& model) {
  const Examples& examples = prepared.examples();
  const Table& table = examples.table;
  Run& run = prepared.run;
  const EncoderPlan plan{
      .rows = prepared.training.rows,
      .weights = prepared.training.weights,
      .scales = run.options.scale == Scale::automatic,
      .centers = run.is_full_batch(),
      .robust = run.is_automatic(),
      .is_image = has_byte_pixels(examples),
      .is_picture = examples.image.has_value(),
      .more_rows = run.expects_more_rows() ||
                   (is_given(table.sparse) && table.sample.population > table.rows),
      .first_units = run.options.hidden.empty() ? examples.outputs() : run.options.hidden[0],
      .ignored = examples.ignored,
      .rules = run.rules(),
      .count_terms = [&](const Encoder& typed, Vocabularies& vocabularies) {
        model.encoder = typed;
        prepared.source.count_terms(model, split_of(prepared), vocabularies);
      }};
  model.encoder = fit_encoder(table, moments, plan, run.pool, run.notes);
  model.encoder.image = examples.image;
  if (count_inputs(model.schema, model.encoder) == 0)
    fail("{} has no feature whose values recur in two rows", examples.source());
}

void encode_training_rows(Prepared& prepared, ModelParts& model) {
  Table& table = prepared.source.examples.table;
  Run& run = prepared.run;
  const auto moments_of = [&](const Matrix& matrix, std::span<const double> origin) {
    const Subset& training = prepared.training;
    return column_moments(matrix, origin, training.rows, training.weights, run.pool);
  };
  const bool is_new = run.start == nullptr;
  const bool needs_moments = is_new || run.is_full_batch();
  ColumnMoments moments =
      needs_moments ? moments_of(table.numbers, table.store.origin()) : ColumnMoments();
  if (is_new) give_encoder(prepared, moments, model);
  prepared.encoded = encode(table, model, run, is_new);

  const Encoder& encoder = model.encoder;
  if (!needs_moments || encoder.sparse) return;
  const Dataset data = prepared.training.dataset(0);
  if (is_given(data.packed)) {
    const InputSums sums(data, prepared.training.rows);
    for (std::size_t j = 0; j < data.width(); ++j)
      prepared.mean_squares.push_back(sums.mean_square(j));
    return;
  }
  if (prepared.encoded.is_copy()) moments = moments_of(data.features, {});
  const bool scaled = !encoder.columns.empty();
  for (std::size_t j = 0; j < moments.means.size(); ++j) {
    const double offset = moments.means[j] - (scaled ? 0 : encoder.centers[j]);
    const double scale = scaled ? 1 : encoder.scales[j];
    prepared.mean_squares.push_back((moments.variances[j] + offset * offset) * scale * scale);
  }
}

void add_validation_data(Prepared& prepared, const ModelParts& model) {
  Run& run = prepared.run;
  Examples& examples = prepared.validation_examples;
  Subset& validation = prepared.validation;
  examples = load_validation_rows(*run.context.validation, model, run.reading());
  validation = {&examples, &prepared.validation_encoded, labelled_rows(examples, model, run.notes)};
  // Keras, which does not normalize, weighs classes in training only.
  weigh(validation, prepared, run.normalizes_weights());
  if (run.normalizes_weights()) normalize(validation.weights, validation.rows);
  prepared.validation_encoded = encode(examples.table, model, run, false);
}

/// Hashes packed features as the dense matrix that they stand for.
std::uint64_t hash_of_features(const Dataset& data, std::uint64_t seed) {
  const std::size_t cells = data.features.rows * data.features.columns;
  const auto of_matrix = [&](const auto* values) {
    return XXH3_64bits_withSeed(values, cells * sizeof *values, seed);
  };
  if (!is_given(data.packed)) return std::visit(of_matrix, data.features.values);
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  XXH3_64bits_reset_withSeed(state.get(), seed);
  std::vector<float> inputs(data.width());
  for (std::uint32_t row = 0; row < data.features.rows; ++row) {
    cpu::scaled_features(data, {&row, 1}, inputs);
    XXH3_64bits_update(state.get(), inputs.data(), inputs.size() * sizeof(float));
  }
  return XXH3_64bits_digest(state.get());
}

/// Returns a hash of all that decides the model, apart from the options.
std::uint64_t hash_of_run(const Prepared& prepared) {
  std::uint64_t hash = prepared.source.hash();
  const auto add = [&](auto values) {
    hash = XXH3_64bits_withSeed(values.data(), values.size_bytes(), hash);
  };
  for (const Subset* subset : {&prepared.training, &prepared.validation}) {
    if (subset->empty()) continue;
    const Dataset data = subset->dataset(0);
    const std::size_t entries = is_given(data.sparse) ? data.sparse.starts[data.sparse.rows] : 0;
    hash = hash_of_features(data, hash);
    add(std::span(data.sparse.indices, entries));
    add(std::span(data.sparse.values, entries));
    add(data.labels);
    add(subset->examples->targets);
    add(data.weights);
    add(std::span(subset->rows));
  }
  if (const ModelParts* start = prepared.run.start) {
    for (const Member& member : start->members) add(std::span(member.network().parameters));
  }
  if (prepared.run.is_automatic()) {  // Groups and times decide the folds.
    add(std::span(prepared.examples().groups));
    add(std::span(prepared.examples().times));
  }
  return hash;
}

}  // namespace

std::unique_ptr<const Prepared> prepare(RowSource& source, Run& run, ModelParts& model) {
  auto prepared = std::make_unique<Prepared>(run, source);
  Subset& training = prepared->training;
  choose_training_rows(*prepared, model);
  hold_out_rows(*prepared);
  prepared->totals.weight = run.normalizes_weights() ? normalize(training.weights, training.rows)
                                                     : static_cast<double>(training.rows.size());
  if (run.is_minibatch() && !run.options.batch_size) {
    const std::size_t rows =
        std::max(training.rows.size(), source.examples.table.sample.labelled_population);
    run.options.batch_size = std::clamp<std::size_t>(std::bit_floor(rows / 100), 32, 256);
  }
  encode_training_rows(*prepared, model);
  if (run.is_minibatch() && model.encoder.sparse && run.context.group != nullptr)
    fail<UsageError>(
        "on sparse inputs, such as text or hundreds of categories, several processes can train "
        "only `model` linear");
  source.finish(model, split_of(*prepared), prepared->totals);
  if (run.context.validation) add_validation_data(*prepared, model);
  return prepared;
}

FoldEncoding refit_encoder(const Prepared& prepared, const Transformer& transformer, Rows rows) {
  if (rows.size() == prepared.training.rows.size()) return {.mean_squares = prepared.mean_squares};
  const Examples& examples = prepared.examples();
  const Dataset data = prepared.training.dataset(0);
  FoldFitter fold(data, rows, examples.weights);
  transformer.refit(prepared.run.options.scale == Scale::automatic && !has_byte_pixels(examples),
                    fold);
  return fold.finish();
}

std::vector<std::uint32_t> lone_rows(const Prepared& prepared, Rows held_out) {
  const Examples& examples = prepared.examples();
  const Clusters& clusters = prepared.clusters;
  if (held_out.empty() || clusters.sizes.empty() || examples.task == Task::multilabel ||
      examples.table.is_sample() || !examples.times.empty())
    return {};
  constexpr std::int64_t none = -1;
  constexpr std::int64_t several = -2;
  std::vector cluster_of(examples.classes.size(), none);
  for (const std::uint32_t row : prepared.training.rows) {
    std::int64_t& cluster = cluster_of[examples.class_of(row)];
    cluster = cluster == none || cluster == clusters.of_row[row] ? clusters.of_row[row] : several;
  }
  for (const std::uint32_t row : held_out) cluster_of[examples.class_of(row)] = several;
  const auto is_lone = [&](std::uint32_t row) {
    return cluster_of[examples.class_of(row)] != several && row % examples.copies == 0;
  };
  return {std::from_range, std::views::filter(prepared.training.rows, is_lone)};
}

std::optional<Caveat> never_held_out(const Prepared& prepared, Rows held_out) {
  const std::vector<std::uint32_t> rows = lone_rows(prepared, held_out);
  if (rows.empty()) return std::nullopt;
  std::flat_set<std::string> classes;
  for (const std::uint32_t row : rows)
    classes.insert(prepared.examples().classes[prepared.examples().class_of(row)]);
  return Caveat{.kind = Caveat::Kind::never_held_out,
                .classes = std::move(classes).extract(),
                .count = rows.size()};
}

void begin_checkpoint(const Prepared& prepared) {
  Run& run = prepared.run;
  if (run.checkpoint)
    run.checkpoint->begin(options_json(run.options), hash_of_run(prepared), run.notes);
}

}  // namespace polytome
