#include "scale/feeder.hpp"

#include <malloc.h>
#include <xxhash.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/quotas.hpp"
#include "base/text.hpp"
#include "load/load.hpp"
#include "load/open.hpp"
#include "options/resolve.hpp"
#include "polytome/system.hpp"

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

std::size_t sample_bytes(const Options& options, Group* group) {
  std::vector<double> budgets(group != nullptr ? group->size() : 1);
  budgets[group != nullptr ? group->rank() : 0] = static_cast<double>(memory_budget(options));
  if (group != nullptr) group->sum(budgets);
  return std::min(static_cast<std::size_t>(std::ranges::min(budgets) / 8), std::size_t{128} << 20);
}

std::vector<std::filesystem::file_time_type> write_times_of(const Data& data) {
  std::vector<std::filesystem::file_time_type> times;
  for (const std::filesystem::path& path : find_tables(paths_of(data))) {
    std::error_code absent;  // Its reader will say so.
    times.push_back(std::filesystem::last_write_time(path, absent));
  }
  return times;
}

}  // namespace

std::size_t memory_budget(const Options& options) {
  // In coarse steps, since a machine's memory differs a little from one start to the next.
  const std::size_t share = available_memory() / 4 * 3;
  const std::size_t step = std::bit_floor(share) / 8;
  return options.memory ? bytes_in(*options.memory) : share / step * step;
}

Feeder::Feeder(const Data& data, const Options& options, const Context& context, ThreadPool& pool)
    : data_(data),
      write_times_(write_times_of(data)),
      options_(options),
      context_(context),
      pool_(pool),
      part_(context.group != nullptr ? RankPart{context.group->rank(), context.group->size()}
                                     : RankPart()),
      sampler_(sample_bytes(options, context.group),
               context.start && !options.label_separator
                   ? context.start->parts().schema.label_separator
                   : options.label_separator,
               context.group),
      cache_({memory_budget(options) / 4, options.shuffle.value_or(true),
              static_cast<std::uint64_t>(*options.seed), options.cache}) {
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

std::unique_ptr<Reader> Feeder::open_sample(const ModelParts* start) const {
  return sampler_.sample(open_part(data_, options_, start, part_), pool_);
}

TrainingPass Feeder::pass(Reader& reader, const ModelParts& model, const Sample& sample,
                          std::string_view stage) const {
  const auto on_rows = [&sample, stage, ranks = part_.ranks](std::size_t rows) {
    sample.report(stage, std::min(ratio(rows * ranks, sample.population), 1.0));
  };
  return {reader, model, options_, sample.held_out, on_rows, pool_};
}

void Feeder::count_terms(const ModelParts& model, const Sample& sample,
                         Vocabularies& vocabularies) {
  const std::size_t columns = vocabularies.size() - std::ranges::count(vocabularies, nullptr);
  if (columns == 0) return;
  // A term takes about 100 bytes, and the cache's half of the memory is still free.
  const std::size_t most_terms =
      std::max<std::size_t>(memory_budget(options_) / 200 / columns, 1 << 20);
  const auto reader = open_part(data_, options_, nullptr, part_);
  polytome::count_terms(pass(*reader, model, sample, "counting"), most_terms, vocabularies);
  for (const auto& vocabulary : vocabularies) {
    if (vocabulary && context_.group != nullptr) vocabulary->sum_over(*context_.group);
  }
}

Feeder::Weights Feeder::fill(const ModelParts& model, const Sample& sample, const Notes& notes) {
  malloc_trim(0);  // The sample's rows have just been freed.
  const auto reader = open_part(data_, options_, context_.start ? &model : nullptr, part_);
  // These warnings are about this process's own rows.
  const Notes own{.on_warning = context_.on_warning ? context_.on_warning : context_.on_note};
  auto [scaling, totals, read, unlabelled] =
      fill_cache(pass(*reader, model, sample, "caching"), cache_, own);
  std::array counts{static_cast<double>(cache_.rows()), static_cast<double>(unlabelled), totals.all,
                    static_cast<double>(read)};
  if (Group* group = context_.group) {
    for (const auto values :
         {std::span<double>(counts), std::span(totals.positive), std::span(totals.negative)})
      group->sum(values);
  }
  if (static_cast<std::size_t>(counts[3]) != sample.population ||
      write_times_of(data_) != write_times_)
    fail("{} changed while it was being read", reader->header().source);
  rows_ = static_cast<std::size_t>(counts[0]);
  if (counts[1] > 0)
    notes.warn("Left out {} of {} with no label",
               count_of(static_cast<std::size_t>(counts[1]), "row"), reader->header().source);

  Weights weights{.total = counts[2]};
  if (!options_.class_weight.empty())
    weights.of_classes = class_weights(options_.class_weight, model.classes, totals);
  const bool multilabel = model.task == Task::multilabel;
  const bool weighs_classes = !weights.of_classes.empty() && options_.model != ModelKind::automatic;
  std::vector<float> factors(model.classes.size(), 1);
  if (weighs_classes && !multilabel) {
    factors = weights.of_classes;
    weights.total =
        std::inner_product(factors.begin(), factors.end(), totals.positive.begin(), 0.0);
  }
  if (!options_.normalize_weights.value_or(true)) weights.total = counts[0];
  for (float& factor : factors) factor = static_cast<float>(factor * ratio(rows_, weights.total));
  cache_.finish(std::move(scaling), std::move(factors),
                weighs_classes && multilabel ? weights.of_classes : std::vector<float>());

  if (const ScratchFile* file = cache_.file())
    notes.tell("The rows need more than `memory`, so {} MB of them stream from {}",
               with_commas(divide_up(file->size(), 1'000'000)), printable(file->folder(), 4096));
  if (part_.ranks > 1) notes.tell("{} processes share the rows", part_.ranks);
  return weights;
}

std::uint64_t Feeder::hash() const {
  std::string all = std::to_string(cache_.hash());
  if (context_.group != nullptr)
    all = fmt::format("{}", fmt::join(context_.group->gather(all), " "));
  return XXH3_64bits(all.data(), all.size());
}

}  // namespace polytome
