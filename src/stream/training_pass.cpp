#include "stream/training_pass.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "encode/transformer.hpp"
#include "load/feature_columns.hpp"
#include "load/gathered_targets.hpp"
#include "load/truth.hpp"

namespace polytome {
namespace {

/// Holds one chunk's inputs in the form that the cache stores.
class CompactInputs {
 public:
  /// Doubles become floats less the encoder's centers, and bytes stay bytes.
  void set(const Chunk& chunk, const Transformer& transformer, const Encoder& encoder,
           const FeatureColumns& features, bool packs) {
    features.remark_on_gaps(chunk, remarks);
    const bool passes = transformer.passes(chunk);
    inputs = passes ? Inputs{chunk.numbers, chunk.sparse}
                    : transformer.apply(chunk, features.source(&remarks), packs);
    const auto* const* doubles = std::get_if<const double*>(&inputs.dense.values);
    is_centered = doubles != nullptr && !is_given(inputs.sparse);
    if (!is_centered) return;
    narrowed_.resize(chunk.rows * inputs.dense.columns);
    narrow(*doubles, chunk.rows, encoder.centers, narrowed_.data());
    inputs.dense.values = narrowed_.data();
  }

  Inputs inputs;
  bool is_centered = false;
  Remarks remarks;

 private:
  Buffer<float> narrowed_;
};

/// Reads a model's columns, and tells the rows that train from those that do not.
class TrainingRows {
 public:
  explicit TrainingRows(const TrainingPass& pass)
      : pass_(pass),
        header_(pass.reader->header()),
        separator_(label_separator(header_, &pass.model, pass.options.label_separator, false)),
        columns_(match_columns(header_, pass.model, pass.options.target, pass.options.weight,
                               separator_.has_value(), {})),
        features_(header_, columns_.features, pass.model, pass.options),
        selection_(features_.selection()),
        truths_(header_, columns_, selection_, pass.model, separator_, pass.options.missing_label),
        held_out_(*pass.held_out) {
    held_out_.select(selection_);
  }

  using Commit = std::function<void(const Chunk& chunk, std::size_t worker, const Truth& truth,
                                    std::span<const float> weights)>;

  /// Works like read_chunks. A row that does not train has a weight of NaN.
  void read(const ChunkVisitor& process, const Commit& commit) {
    const std::size_t classes = pass_.model.classes.size();
    std::vector<float> weights;
    const auto weigh = [&](const Chunk& chunk, std::size_t worker) {
      if (worker == 0) pass_.on_rows(rows_);
      rows_ += chunk.rows;
      const Truth truth = truths_.read(chunk);
      weights.assign(chunk.rows, 1);
      if (columns_.weight) truths_.parser().weights(chunk, weights.data());
      for (std::size_t r = 0; r < chunk.rows; ++r) {
        const bool labelled = truth.is_known(r, classes);
        unlabelled_ += labelled ? 0 : 1;
        if (!labelled || held_out_.excludes(chunk, r) || is_idle(truth, r, weights[r]))
          weights[r] = NAN;
      }
      commit(chunk, worker, truth, weights);
    };
    read_chunks(*pass_.reader, selection_, pass_.pool, process, weigh);
    // The sample had a row of every label.
    if (truths_.parser().names().size() > classes && !separator_)
      fail("{} changed while it was being read", header_.source);
  }

  [[nodiscard]] const FeatureColumns& features() const { return features_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t unlabelled() const { return unlabelled_; }

 private:
  [[nodiscard]] bool is_idle(const Truth& truth, std::size_t row, float weight) const {
    const std::vector<float>& of_classes = pass_.class_weights;
    return !pass_.keeps_weightless &&
           (weight == 0 || (!of_classes.empty() && of_classes[truth.labels[row]] == 0));
  }

  const TrainingPass& pass_;
  const Header& header_;
  std::optional<std::string> separator_;
  Columns columns_;
  FeatureColumns features_;
  Selection selection_;
  TruthReader truths_;
  HeldOutFilter held_out_;
  std::size_t rows_ = 0;
  std::size_t unlabelled_ = 0;
};

}  // namespace

void count_terms(const TrainingPass& pass, std::size_t most_terms, Vocabularies& vocabularies) {
  TrainingRows rows(pass);
  ThreadPool alone(1);  // The other threads decode the next chunks meanwhile.
  rows.read({}, [&](const Chunk& chunk, std::size_t /*worker*/, const Truth& /*truth*/,
                    std::span<const float> weights) {
    for (const auto& [vocabulary, column] :
         std::views::zip(vocabularies, rows.features().columns())) {
      if (!vocabulary) continue;
      CountedCells cells;
      for (std::size_t r = 0; r < chunk.rows; ++r) {
        if (!std::isnan(weights[r])) cells.add(chunk.text(r, column.slot), weights[r]);
      }
      vocabulary->count(cells, alone);
      vocabulary->limit_to(most_terms);
    }
  });
}

void CachedRows::sum_over(Group& group) {
  group.sum({&totals.all, 1});
  group.sum(totals.positive);
  group.sum(totals.negative);
  for (std::size_t* count : {&read, &kept, &unlabelled}) {
    auto sum = static_cast<double>(*count);
    group.sum({&sum, 1});
    *count = static_cast<std::size_t>(sum);
  }
}

CachedRows fill_cache(const TrainingPass& pass, RowCache& cache, const Notes& notes) {
  const ModelParts& model = pass.model;
  TrainingRows rows(pass);
  const Transformer transformer(model.schema, model.encoder);
  CachedRows cached{.totals = ClassTotals(model.classes.size(), model.task)};
  std::vector<CompactInputs> compact(pass.pool.size());
  Remarks remarks;
  bool is_centered = false;
  const bool packs = pass.packs && transformer.suits_packing();
  if (packs) cache.serve_packed();
  const auto encode = [&](const Chunk& chunk, std::size_t worker) {
    compact[worker].set(chunk, transformer, model.encoder, rows.features(), packs);
  };
  rows.read(encode, [&](const Chunk& chunk, std::size_t worker, const Truth& truth,
                        std::span<const float> weights) {
    remarks.take(compact[worker].remarks);
    is_centered = compact[worker].is_centered;
    const Dataset data{.features = compact[worker].inputs.dense,
                       .sparse = compact[worker].inputs.sparse,
                       .labels = truth.labels,
                       .targets = truth.indicators.data(),
                       .target_stride = truth.indicators.size() / chunk.rows,
                       .weights = weights};
    for (std::size_t r = 0; r < chunk.rows; ++r) {
      if (std::isnan(weights[r])) continue;
      cached.totals.add(truth, r, weights[r]);
      cache.add(data, r);
    }
  });
  cached.read = rows.rows();
  cached.kept = cache.rows();
  cached.unlabelled = rows.unlabelled();
  remarks.forget(Remarks::Kind::missing);
  remarks.report(pass.reader->header().source, model.schema.feature_names, notes);
  cached.scaling =
      transformer.scaling(is_centered ? model.encoder.centers : std::span<const double>());
  return cached;
}

}  // namespace polytome
