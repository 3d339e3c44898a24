#include "stream/row_source.hpp"

#include <malloc.h>

#include <bit>

#include "base/fail.hpp"
#include "base/quotas.hpp"
#include "base/text.hpp"
#include "encode/fit_encoder.hpp"
#include "load/load.hpp"
#include "options/resolve.hpp"
#include "polytome/system.hpp"
#include "stream/sampler.hpp"

namespace polytome {
namespace {

class RowsInMemory final : public RowSource {
 public:
  RowsInMemory(Examples all, ThreadPool& pool) : pool_(pool) { examples = std::move(all); }

  void count_terms(const ModelParts& /*model*/, Split split, Vocabularies& vocabularies) override {
    count_terms_of_examples(split.training, vocabularies, pool_);
  }

  void finish(const ModelParts& /*model*/, Split /*split*/, Totals& /*totals*/) override {}
  [[nodiscard]] std::uint64_t hash() const override { return 0; }

 private:
  ThreadPool& pool_;
};

/// Returns all the rows, unless they need more than `most_bytes` as they are or once encoded.
/// Arrays and pictures cannot be streamed, and so have no limit.
std::optional<Examples> load_if_fits(const Data& data, const ModelParts* model,
                                     std::size_t most_bytes, const Reading& reading) {
  const auto& [options, context, notes, pool, rules] = reading;
  if (std::holds_alternative<Arrays>(data))
    return load_examples(data, options, model, pool, notes, {.rules = rules});
  try {
    Examples all = load_examples(data, options, model, pool, notes,
                                 {.most_bytes = most_bytes, .rules = rules});
    const bool has_pictures = all.image || (model != nullptr && model->encoder.image);
    const std::size_t bytes = model != nullptr
                                  ? encoded_bytes(all.table, model->schema, model->encoder)
                                  : encoded_bytes(all.table, options.model == ModelKind::automatic);
    if (has_pictures || bytes <= most_bytes) return all;
  } catch (const TooLarge&) {  // NOLINT(bugprone-empty-catch): reading has stopped at the limit.
  }
  malloc_trim(0);
  return std::nullopt;
}

}  // namespace

void RowSource::count_terms_of_examples(Rows rows, Vocabularies& vocabularies,
                                        ThreadPool& pool) const {
  const Table& table = examples.table;
  for (const auto& [vocabulary, column] : std::views::zip(vocabularies, table.columns)) {
    if (!vocabulary) continue;
    CountedCells cells;
    for (const std::size_t row : rows)
      cells.add(table.texts[column.slot][row],
                examples.weights.empty() ? 1 : examples.weights[row]);
    vocabulary->count(cells, pool);
  }
}

std::unique_ptr<RowSource> open_rows(const Data& data, const Reading& reading) {
  if (reading.context.group == nullptr) {
    const std::size_t most_bytes = memory_budget(reading.options) / 4 * 3;
    if (auto all = load_if_fits(data, reading.start(), most_bytes, reading))
      return std::make_unique<RowsInMemory>(std::move(*all), reading.pool);
  }
  return stream_rows(data, reading);
}

Examples load_validation_rows(const Data& data, const ModelParts& model, const Reading& reading) {
  const auto& [options, context, notes, pool, rules] = reading;
  const std::size_t most_bytes =
      rules == Rules::first_release ? SIZE_MAX : agreed_memory_budget(options, context.group) / 4;
  if (auto all = load_if_fits(data, &model, most_bytes, reading)) return std::move(*all);
  if (!is_repeatable(data)) {
    fail<UsageError>(
        "the validation data is a stream that needs more than `memory`; save it as a file");
  }
  const Sampler sampler(most_bytes / 2, model.schema.label_separator, nullptr);
  const auto open = [&] {
    return sampler.sample([&] { return open_part(data, options, &model, {}); },
                          Sampler::Survey::labels, pool);
  };
  Examples sample = load_examples(data, options, &model, pool, notes, {.open = open});
  notes.tell("Validating on a sample of the {} of {}, to stay within `memory`",
             count_of(sample.table.sample.population, "row"), sample.source());
  return sample;
}

std::size_t memory_budget(const Options& options) {
  // The budget is rounded down coarsely, since a machine's memory varies a little between starts.
  const std::size_t bytes = available_memory() / 4 * 3;
  const std::size_t step = std::bit_floor(bytes) / 8;
  return options.memory ? bytes_in(*options.memory) : bytes / step * step;
}

std::size_t agreed_memory_budget(const Options& options, Group* group) {
  return std::ranges::min(of_every_process(group, memory_budget(options)));
}

void report_reading(const Context& context, std::string_view stage, double fraction) {
  if (!context.on_progress || context.on_progress({.stage = stage, .fraction = fraction})) return;
  throw Interrupted("interrupted before there was a model to save");
}

}  // namespace polytome
