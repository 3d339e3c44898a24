#include "scale/fill_cache.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "data/gathered_targets.hpp"
#include "data/truth.hpp"
#include "load/feature_columns.hpp"

namespace polytome {
namespace {

/// One chunk's inputs as the cache holds them.
class CompactInputs {
 public:
  /// Doubles become floats less the encoder's centers, and bytes stay bytes.
  void set(const Chunk& chunk, const Transformer& transformer, const Encoder& encoder,
           const FeatureColumns& features) {
    features.remark_on_gaps(chunk, remarks);
    const bool passes = transformer.passes(chunk);
    inputs = passes ? Inputs{chunk.numbers, chunk.sparse}
                    : transformer.apply(chunk, features.source(&remarks));
    const auto* const* doubles = std::get_if<const double*>(&inputs.dense.values);
    is_centered = doubles != nullptr && !is_given(inputs.sparse);
    if (!is_centered) return;
    narrowed_.resize(chunk.rows * inputs.dense.columns);
    const double* from = *doubles;
    for (float* to = narrowed_.data(); to < narrowed_.data() + narrowed_.size();) {
      for (const double center : encoder.centers) *to++ = static_cast<float>(*from++ - center);
    }
    inputs.dense.values = narrowed_.data();
  }

  Inputs inputs;
  bool is_centered = false;
  Remarks remarks;

 private:
  Buffer<float> narrowed_;
};

}  // namespace

CachedRows fill_cache(const CacheSource& source, RowCache& cache, ThreadPool& pool,
                      const Notes& notes) {
  const ModelParts& model = source.model;
  const Options& options = source.options;
  const Header& header = source.reader.header();
  const auto separator = label_separator(header, &model, options.label_separator, false);
  const Columns columns =
      match_columns(header, model, options.target, options.weight, separator.has_value(), {});
  const FeatureColumns features(header, columns.features, model, options);
  Selection selection = features.selection();
  TruthReader truths(header, columns, selection, model, separator, options.missing_label);
  const Transformer transformer(model.schema, model.encoder);

  CachedRows cached{.totals = ClassTotals(model.classes.size(), model.task)};
  std::vector<CompactInputs> compact(pool.size());
  std::vector<float> weights;
  Remarks remarks;
  bool is_centered = false;
  const auto encode = [&](const Chunk& chunk, std::size_t worker) {
    compact[worker].set(chunk, transformer, model.encoder, features);
  };
  read_chunks(source.reader, selection, pool, encode, [&](const Chunk& chunk, std::size_t worker) {
    if (worker == 0) source.on_chunk();
    remarks.take(compact[worker].remarks);
    is_centered = compact[worker].is_centered;
    const Truth truth = truths.read(chunk);
    weights.assign(chunk.rows, 1);
    if (columns.weight) truths.parser().weights(chunk, weights.data());
    const Dataset data{.features = compact[worker].inputs.dense,
                       .sparse = compact[worker].inputs.sparse,
                       .labels = truth.labels,
                       .targets = truth.indicators.data(),
                       .target_stride = truth.indicators.size() / chunk.rows,
                       .weights = weights};
    for (std::size_t r = 0; r < chunk.rows; ++r) {
      const bool labelled = truth.is_known(r, model.classes.size());
      cached.unlabelled += labelled ? 0 : 1;
      if (!labelled || weights[r] == 0 || source.held_out.contains(chunk.places[r])) continue;
      cached.totals.add(truth, r, weights[r]);
      cache.add(data, r);
    }
  });
  if (truths.parser().names().size() > model.classes.size() && !separator)
    fail("{} changed while it was being read", header.source);
  remarks.forget(Remarks::Kind::missing);
  remarks.report(header.source, model.schema.feature_names, notes);
  cached.scaling =
      transformer.scaling(is_centered ? model.encoder.centers : std::span<const double>());
  return cached;
}

}  // namespace polytome
