#include "automatic/plan.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "options/spelling.hpp"

namespace polytome {
namespace {

template <class T>
T by_effort(const Options& options, T fast, T normal, T best) {
  return std::array{fast, normal, best}.at(std::to_underlying(*options.effort));
}

struct Size {
  double rows = 0;
  double inputs = 0;
  double numbers = 0;  // This many of the dense inputs are numbers.
  double entries = 0;  // A row stores this many values, on average.
  double energy = 0;
  double outputs = 0;
  bool sparse = false;

  [[nodiscard]] bool is_wide() const { return sparse || numbers > 64; }

  /// Returns whether cross-validation would cost much more than one large held-out part.
  [[nodiscard]] bool is_large(const Options& options) const {
    const double linear_pass = (rows * entries + 20 * inputs) * outputs;
    const double allowance = by_effort(options, 0.2, 1.0, sparse ? 1.0 : 10.0);
    return rows >= 5'000 && (rows > 1e5 * allowance || linear_pass > 1e8 * allowance);
  }
};

Size size_of(const Prepared& prepared) {
  const Dataset data = prepared.training.dataset(0);
  Size size{.rows = static_cast<double>(prepared.training.rows.size()),
            .outputs = static_cast<double>(prepared.examples().outputs()),
            .sparse = is_given(data.sparse)};
  size.inputs = static_cast<double>(data.width());
  if (!size.sparse) {
    const Table& table = prepared.examples().table;
    const auto dates = std::ranges::count(table.columns, ColumnType::date, &TableColumn::type);
    size.numbers = static_cast<double>(table.numbers.columns + 4 * dates);
    size.entries = size.inputs;
    size.energy = std::accumulate(prepared.mean_squares.begin(), prepared.mean_squares.end(), 0.0);
  }
  for (const std::size_t row : size.sparse ? Rows(prepared.training.rows) : Rows()) {
    for (std::int64_t e = data.sparse.starts[row]; e < data.sparse.starts[row + 1]; ++e) {
      size.entries += 1 / size.rows;
      size.energy += double{data.sparse.values[e]} * data.sparse.values[e] / size.rows;
    }
  }
  size.rows = static_cast<double>(prepared.rows());
  // Outliers swell the mean of squares, but say nothing of the usual row.
  size.energy = std::clamp(size.energy, 1e-12, std::max(size.entries, 1e-12));
  return size;
}

void add_folds(Plan& plan, const std::vector<Split>& splits, std::size_t copies = 1,
               bool kept = true) {
  if (plan.folds.empty()) plan.linear_folds = splits.size();
  for (std::size_t copy = 0; copy < copies; ++copy) {
    for (const Split& split : splits) plan.folds.push_back({split, kept});
  }
}

void plan_folds(const Prepared& prepared, const Size& size, Plan& plan) {
  const Options& options = prepared.run.options;
  const Examples& examples = prepared.examples();
  const std::vector<std::uint32_t>& rows = prepared.training.rows;
  const auto seed = static_cast<std::uint64_t>(*options.seed);
  const bool large = size.is_large(options);
  const std::size_t copies = large ? by_effort(options, 1, 2, 4) : by_effort(options, 2, 4, 8);
  if (!prepared.validation.empty()) {
    plan.method = prepared.run.context.validation ? "the validation data" : "a held-out part";
    return add_folds(plan, {{rows, prepared.validation.rows}},
                     prepared.totals.feed.cache != nullptr ? 1 : copies);
  }
  if (!examples.times.empty()) {
    const std::size_t periods = options.folds.value_or(large ? 1 : by_effort(options, 2, 4, 6));
    add_folds(plan, forward_folds(examples, rows, prepared.clusters, large ? 0.15 : 0.4, periods),
              1, false);
    plan.method = fmt::format("the latest {}", count_of(plan.folds.size(), "period"));
    return add_folds(plan, {{rows, {}}}, copies);
  }
  const char* by_group = examples.groups.empty() ? "" : " by group";
  if (large && !options.folds && !prepared.run.context.on_suspects) {
    Split split =
        stratified_split(examples, rows, prepared.clusters, std::min(0.1, 5e4 / size.rows), seed);
    plan.method = fmt::format("a held-out part{}", by_group);
    if (40 * split.validation.size() >= std::min<std::size_t>(rows.size(), 100'000)) {
      return add_folds(plan, {split}, copies);
    }
  }
  // With few rows, more folds let each member train on more of them.
  const int usual = 4 + (size.rows < 8'000 ? 2 : 0) + (size.rows < 2'500 ? 2 : 0);
  const std::size_t count = options.folds.value_or(large ? 4 : by_effort(options, 4, usual, 8));
  for (std::size_t round = 0; round < (large ? 1 : by_effort(options, 1U, 1U, 2U)); ++round) {
    add_folds(plan, stratified_folds(examples, rows, prepared.clusters, count, seed + round));
  }
  if (!examples.groups.empty() && prepared.clusters.sizes.size() < 2) {
    fail("{}: every row is in one group, so `group` cannot split them", examples.source());
  }
  plan.method = fmt::format("{}-fold cross-validation{}", plan.linear_folds, by_group);
}

void fit_encoders(const Prepared& prepared, const ModelParts& model, std::vector<Fold>& folds) {
  const Transformer transformer(model.schema, model.encoder);
  const auto first_like = [&](const Fold& fold) {
    return &*std::ranges::find(folds, fold.training, &Fold::training);
  };
  prepared.run.pool.run(folds.size(), [&](std::size_t f, std::size_t /*worker*/) {
    if (first_like(folds[f]) != &folds[f]) return;
    folds[f].encoding =
        std::make_shared<FoldEncoding>(refit_encoder(prepared, transformer, folds[f].training));
  });
  for (Fold& fold : folds) fold.encoding = first_like(fold)->encoding;
}

/// The recipes differ so that their errors do: one is smooth, one is noisy and finely embedded, and
/// so on. Their sizes are for `normal` effort and few classes.
std::vector<Recipe> kinds_of_network(const Options& options, const Size& size) {
  const Recipe smooth{.hidden = {64, 64, 64}, .smoothing = 0.03};
  const Recipe embedded{
      .hidden = {64, 64, 64}, .rate = 0.08, .smoothing = 0.1, .segments = 8, .steps = 24};
  const Recipe noisy{.hidden = {96, 96},
                     .activation = Activation::relu,
                     .rate = 0.08,
                     .dropout = 0.1,
                     .input_dropout = 0.2,
                     .segments = 16,
                     .steps = 24};
  const std::size_t width = size.rows > 2'500 ? 256 : 128;
  const bool plenty = size.rows > 20'000;
  Recipe broad{
      .hidden = {width, width}, .activation = Activation::relu, .dropout = plenty ? 0.2 : 0.4};
  if (!size.sparse) broad.input_dropout = plenty ? 0.1 : 0.25;
  const Recipe quick{.hidden = {64, 64, 64}, .smoothing = 0.05, .segments = 6, .steps = 8};
  const bool wide = size.is_wide();
  // On large sparse data the linear model is nearly as good as a network, and ten times as fast.
  if (size.sparse && size.is_large(options) && options.effort != Effort::best) return {};
  if (options.effort == Effort::fast) return {wide ? broad : quick};
  if (options.effort == Effort::best && !size.sparse) return {broad, noisy, smooth, embedded};
  if (size.numbers > 1'024 && size.is_large(options)) return {broad};
  if (size.sparse || size.numbers > 128) return {broad, smooth};
  if (wide) return {broad, smooth, noisy};
  return {noisy, smooth, embedded};
}

/// Each cycle is twice as long as the last, so that stopping after any one wastes little.
void plan_steps(const Options& options, const Size& size, Recipe& recipe) {
  const std::size_t most_batch = size.rows > 5e5 ? 512 : 256;
  recipe.batch_size = std::clamp<std::size_t>(
      std::bit_floor(static_cast<std::size_t>(size.rows / 60)), 64, most_batch);
  const double epoch = size.rows / static_cast<double>(recipe.batch_size);
  // Many inputs are learned, and then overfitted, in fewer steps, and each step costs more.
  const auto width = static_cast<double>(recipe.hidden[0]);
  const double affordable =
      2.5e11 / ((size.entries + width) * width * static_cast<double>(recipe.batch_size));
  const double usual =
      (size.sparse ? 0.4 : 1) * std::clamp(80 * epoch, size.is_wide() ? 200.0 : 1'600.0, 4'000.0);
  const double steps = by_effort(options, 0.3, 1.0, 1.5) *
                       std::max(std::min(std::max(usual, 10 * epoch), affordable), 4 * epoch);
  const int cycles = by_effort<int>(options, 3, 4, 4);
  for (int c = 0; c < cycles; ++c)
    recipe.cycles.push_back(std::lround(steps * (1 << c) / ((1 << cycles) - 1)));
}

std::string name_of(const Recipe& recipe) {
  std::string name =
      fmt::format("{} network {}", spell(recipe.activation), fmt::join(recipe.hidden, "-"));
  if (recipe.segments > 0) name += ", embedding";
  if (recipe.dropout > 0) name += ", dropout";
  return recipe.smoothing >= 0.1 ? name + ", smoothing" : name;
}

std::vector<Recipe> recipes_for(const Options& options, const Size& size, std::size_t members) {
  double room = by_effort(options, 4e6, 16e6, 64e6);  // All the members' parameters must fit.
  std::vector<Recipe> recipes;
  for (Recipe& recipe : kinds_of_network(options, size)) {
    std::size_t width = recipe.hidden[0];
    if (options.effort == Effort::best && width < 256) width *= 2;
    width = std::max(
        width, std::min<std::size_t>(round_up(static_cast<std::size_t>(size.outputs), 32), 512));
    std::ranges::fill(recipe.hidden, width);
    const double parameters = static_cast<double>(members * width) *
                              (size.inputs + size.outputs + static_cast<double>(width));
    if (parameters > room) break;
    room -= parameters;
    // Segments multiply the first layer's inputs, so many numbers get fewer each.
    const auto most = static_cast<std::size_t>(size.numbers == 0 ? 0 : 512 / size.numbers);
    recipe.segments = std::min(recipe.segments, most);
    recipe.steps = std::min(recipe.steps, most);
    recipe.name = name_of(recipe);
    recipe.allowance = size.is_wide() ? 0.015 : 0.08;
    plan_steps(options, size, recipe);
    recipes.push_back(std::move(recipe));
  }
  return recipes;
}

}  // namespace

Plan make_plan(const Prepared& prepared, const ModelParts& model) {
  const Options& options = prepared.run.options;
  const Size size = size_of(prepared);
  const bool large = size.is_large(options);
  Plan plan{.inputs = static_cast<std::size_t>(size.inputs), .energy = size.energy};
  plan_folds(prepared, size, plan);
  fit_encoders(prepared, model, plan.folds);
  plan.tolerance = large || options.effort == Effort::fast ? 1e-2 : 1e-3;
  // The penalty scales with the inputs' squared norm. Large data starts near its usual best C.
  for (double c = large ? 16 : 2; c < 1e5; c *= 4) plan.penalties.push_back(c / size.energy);
  plan.recipes = recipes_for(options, size, plan.folds.size());
  // A feed serves one network at a time, and several processes cannot take sparse steps.
  const bool has_network = prepared.totals.feed.group == nullptr || !size.sparse;
  if (prepared.totals.feed.cache != nullptr && !plan.recipes.empty())
    plan.recipes.erase(plan.recipes.begin(), plan.recipes.end() - (has_network ? 1 : 0));
  return plan;
}

Problem problem_of(const Prepared& prepared, const Fold& fold, const FoldInputs& inputs,
                   const Options& options, const Context& context, ThreadPool& pool) {
  return {
      .options = options,
      .context = context,
      .pool = pool,
      .head = prepared.head(),
      .training = inputs.data(),
      .training_rows = fold.training,
      .validation = prepared.validation.empty() ? inputs.data() : prepared.validation.dataset(0),
      .validation_rows = fold.validation,
      .feed = prepared.totals.feed};
}

}  // namespace polytome
