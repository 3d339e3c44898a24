// Streamed rows are read in passes. One draws a sample, one counts the terms of any categories and
// text, and one fills a cache. The sample takes an eighth of the memory, and the cache's two
// windows a quarter each.
#include <malloc.h>
#include <xxhash.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "load/load.hpp"
#include "load/open.hpp"
#include "options/resolve.hpp"
#include "polytome/system.hpp"
#include "stream/row_source.hpp"
#include "stream/sampler.hpp"
#include "stream/training_pass.hpp"

namespace polytome {
namespace {

/// Every process takes the solver's decisions for itself, so all must compute the same bits.
void require_likeness(Group& group, const Options& options) {
  const std::string own = fmt::format("Polytome {} on {}", version(), simd_target());
  for (const std::string& other : group.gather(own)) {
    if (other != own)
      fail("the processes must be alike, but one is {} and another is {}", own, printable(other));
  }
  if (group.gather(options_json(options))[0] != options_json(options))
    fail<UsageError>("the processes must have the same options");
}

void require_streamable(const Data& data, const Options& options, const Context& context) {
  const char* circumstances =
      context.group != nullptr ? "with several processes" : "for data larger than `memory`";
  if (!is_repeatable(data))
    fail<UsageError>("a stream cannot be read twice, as it must be {}; save it as a file",
                     circumstances);
  for (const auto& [is_set, name] : {std::pair(options.group.has_value(), "group"),
                                     {options.time.has_value(), "time"},
                                     {options.folds.has_value(), "folds"},
                                     {context.on_suspects != nullptr, "suspects"}}) {
    if (is_set)
      fail<UsageError>("`{}` does not apply {}; validate on a file of its own", name,
                       circumstances);
  }
  if (context.group == nullptr) return;
  if (options.time_limit) fail<UsageError>("`time_limit` does not apply {}", circumstances);
  require_likeness(*context.group, options);
}

std::vector<std::filesystem::file_time_type> write_times_of(const Data& data) {
  std::vector<std::filesystem::file_time_type> times;
  for (const std::filesystem::path& path : find_tables(paths_of(data))) {
    std::error_code absent;  // The reader will report a missing file.
    times.push_back(std::filesystem::last_write_time(path, absent));
  }
  return times;
}

class StreamedRows final : public RowSource {
 public:
  StreamedRows(const Data& data, const Reading& reading)
      : data_(data),
        reading_(reading),
        options_(reading.options),
        group_(reading.context.group),
        part_(group_ != nullptr ? RankPart{group_->rank(), group_->size()} : RankPart()),
        write_times_(write_times_of(data)),
        cache_({memory_budget(options_) / 4, options_.shuffle.value_or(true),
                static_cast<std::uint64_t>(*options_.seed), options_.cache}) {
    const ModelParts* start = reading.start();
    const Sampler sampler(std::min(agreed_memory_budget(options_, group_) / 8, 128UZ << 20),
                          start != nullptr && !options_.label_separator
                              ? start->schema.label_separator
                              : options_.label_separator,
                          group_);
    const bool may_hold_out =
        start == nullptr && options_.optimizer != Optimizer::lbfgs && !reading.context.validation;
    auto survey = may_hold_out ? Sampler::Survey::subjects : Sampler::Survey::all;
    if (reading.rules == Rules::first_release) survey = Sampler::Survey::none;
    const auto open = [&] {
      return sampler.sample([this] { return open_own_part(); }, survey, reading.pool);
    };
    examples = load_examples(data, options_, start, reading.pool, reading.notes,
                             {.open = open, .rules = reading.rules});
  }

  void count_terms(const ModelParts& model, Split split, Vocabularies& vocabularies) override {
    if (reading_.rules == Rules::first_release)
      return count_terms_of_examples(split.training, vocabularies, reading_.pool);
    const std::size_t columns = vocabularies.size() - std::ranges::count(vocabularies, nullptr);
    if (columns == 0) return;
    // A term takes about 100 bytes, and the cache's half of the memory is still free.
    const std::size_t most_terms = std::max(memory_budget(options_) / 200 / columns, 1UZ << 20);
    polytome::count_terms(pass(model, split, "counting"), most_terms, vocabularies);
    for (const auto& vocabulary : vocabularies) {
      if (vocabulary && group_ != nullptr) vocabulary->sum_over(*group_);
    }
  }

  void finish(const ModelParts& model, Split split, Totals& totals) override {
    malloc_trim(0);  // The sample's rows have just been freed.
    const Context& context = reading_.context;
    const Notes& notes = reading_.notes;
    // These warnings are about this process's own rows.
    const Notes own{.on_warning = context.on_warning ? context.on_warning : context.on_note};
    CachedRows cached = fill_cache(pass(model, split, "caching"), cache_, own);
    if (group_ != nullptr) cached.sum_over(*group_);
    if (cached.read != examples.table.sample.population || write_times_of(data_) != write_times_)
      fail("{} changed while it was being read", examples.source());
    if (cached.unlabelled > 0) {
      notes.warn("Left out {} of {} with no label", count_of(cached.unlabelled, "row"),
                 examples.source());
    }
    totals = weigh(model, std::move(cached));
    if (const ScratchFile* file = cache_.file())
      notes.tell("The rows need more than `memory`, so {} MB of them stream from {}",
                 with_commas(divide_up(file->size(), 1'000'000)), printable(file->folder(), 4096));
    if (part_.ranks > 1) notes.tell("{} processes share the rows", part_.ranks);
  }

  [[nodiscard]] std::uint64_t hash() const override {
    std::string all = std::to_string(cache_.hash());
    if (group_ != nullptr) all = fmt::format("{}", fmt::join(group_->gather(all), " "));
    return XXH3_64bits(all.data(), all.size());
  }

 private:
  [[nodiscard]] std::unique_ptr<Reader> open_own_part() const {
    return open_part(data_, options_, reading_.start(), part_);
  }

  [[nodiscard]] TrainingPass pass(const ModelParts& model, Split split,
                                  std::string_view stage) const {
    TrainingPass pass{open_own_part(), model, options_, reading_.pool};
    pass.held_out.emplace(examples, split.training, split.held_out, split.equal_rows_are_copies);
    pass.on_rows = [this, stage](std::size_t rows) {
      const double fraction = ratio(rows * part_.ranks, examples.table.sample.population);
      report_reading(reading_.context, stage, std::min(fraction, 1.0));
    };
    if (reading_.rules == Rules::first_release) return pass;
    // If weights are not normalized, a row of weight 0 still counts in the mean.
    pass.keeps_weightless = !options_.normalize_weights.value_or(true);
    // The rows of a class of weight 0 are left out, like rows whose own weight is 0.
    pass.class_weights = ClassWeights(options_, model, {model.classes.size(), model.task}).of_rows;
    pass.packs = options_.device != Device::cuda;
    return pass;
  }

  /// Finds the classes' weights, and has the cache scale the rows' weights to a mean of 1.
  Totals weigh(const ModelParts& model, CachedRows cached) {
    Totals totals{
        {options_, model, cached.totals}, cached.totals.all, {&cache_, group_, cached.kept}};
    std::vector<float> factors(model.classes.size(), 1);
    if (!totals.class_weights.of_rows.empty()) {
      factors = totals.class_weights.of_rows;
      totals.weight =
          std::inner_product(factors.begin(), factors.end(), cached.totals.positive.begin(), 0.0);
    }
    if (!options_.normalize_weights.value_or(true))
      totals.weight = static_cast<double>(cached.kept);
    for (float& factor : factors)
      factor = static_cast<float>(factor * ratio(cached.kept, totals.weight));
    cache_.finish(std::move(cached.scaling), std::move(factors), totals.class_weights.of_positives);
    return totals;
  }

  const Data& data_;
  Reading reading_;
  const Options& options_;
  Group* group_;
  RankPart part_;
  std::vector<std::filesystem::file_time_type> write_times_;  // These predate the sample.
  RowCache cache_;
};

}  // namespace

std::unique_ptr<RowSource> stream_rows(const Data& data, const Reading& reading) {
  require_streamable(data, reading.options, reading.context);
  return std::make_unique<StreamedRows>(data, reading);
}

}  // namespace polytome
