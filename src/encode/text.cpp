#include "encode/text.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/key_index.hpp"
#include "base/packing.hpp"
#include "base/text.hpp"
#include "data/numbers.hpp"

namespace polytome {
namespace {

constexpr std::size_t shortest_run = 3;
constexpr std::size_t longest_run = 5;
/// A text's word n-grams and its character n-grams are each scaled to this L2 norm, so that it
/// weighs as much as a table of standardized columns, and the usual penalty suits both.
constexpr double text_length = 4;

double inverse_document_frequency(double rows_with_it, double rows) {
  return 1 + std::log((1 + rows) / (1 + rows_with_it));
}

/// Counts the rows that have each n-gram.
class Frequencies {
 public:
  /// Later n-grams belong to another row, which stands for `copies` rows.
  void start_row(double copies) {
    ++row_;
    copies_ = copies;
  }

  void add(std::uint32_t hash) {
    Count& count = count_of(hash);
    if (std::exchange(count.last_row, row_) != row_) count.total += {1, copies_};
  }

  void add(std::uint32_t hash, TermCount more) { count_of(hash).total += more; }

  [[nodiscard]] std::size_t size() const { return counts_.size(); }
  /// Returns pairs of a hash and its count.
  [[nodiscard]] auto all() const {
    return std::views::zip(index_.keys(), counts_ | std::views::transform(&Count::total));
  }

 private:
  struct Count {
    TermCount total;
    std::size_t last_row = 0;
  };

  Count& count_of(std::uint32_t hash) {
    const std::size_t at = index_.add(hash);
    return at == counts_.size() ? counts_.emplace_back() : counts_[at];
  }

  KeyIndex index_;
  std::vector<Count> counts_;
  std::size_t row_ = 0;
  double copies_ = 1;
};

class Ngrams final : public Vocabulary {
 public:
  Ngrams(std::size_t most, Rules rules) : most_(most), rules_(rules) {}

  void count(const CountedCells& cells, ThreadPool& pool) override {
    const std::size_t rows = cells.texts.size();
    if (rows == 0) return;
    const std::size_t shard_rows = std::max<std::size_t>(divide_up(rows, 4), 2000);
    std::vector<Frequencies> later_shards(divide_up(rows, shard_rows) - 1);
    pool.run(later_shards.size() + 1, [&](std::size_t shard, std::size_t /*worker*/) {
      Frequencies& counts = shard == 0 ? counts_ : later_shards[shard - 1];
      NgramHasher hasher;
      for (std::size_t r = shard * shard_rows; r < std::min((shard + 1) * shard_rows, rows); ++r) {
        counts.start_row(cells.copies[r]);
        for (const std::uint32_t hash : hasher(cells.texts[r])) counts.add(hash);
      }
    });
    for (Frequencies& shard : later_shards) {
      const Frequencies part = std::move(shard);
      for (const auto& [hash, count] : part.all()) counts_.add(hash, count);
    }
    rows_ = std::ranges::fold_left(cells.copies, rows_, std::plus());
  }

  void limit_to(std::size_t most) override {
    if (counts_.size() <= most) return;
    const Frequencies before = std::exchange(counts_, Frequencies());
    const double median = median_count(before.all() | std::views::values);
    for (const auto& [hash, count] : before.all()) {
      if (count.copies > median) counts_.add(hash, count);
    }
  }

  void sum_over(Group& group) override {
    std::string own;
    for (const auto& [hash, count] : counts_.all()) {
      pack(own, &hash, 1);
      pack(own, &count, 1);
    }
    counts_ = Frequencies();
    for (const std::string& bytes : group.gather(own)) {
      for (std::string_view left = bytes; !left.empty();) {
        const auto hash = unpack_one<std::uint32_t>(left);
        counts_.add(hash, unpack_one<TermCount>(left));
      }
    }
    group.sum({&rows_, 1});
  }

  void finish(const Notes& /*notes*/, ColumnEncoding& encoding) const override {
    std::vector<std::pair<double, std::uint32_t>> kept;
    for (const auto& [hash, count] : counts_.all()) {
      if (count.recurs(rules_)) kept.emplace_back(count.copies, hash);
    }
    if (kept.size() > most_) {
      std::ranges::nth_element(kept, kept.begin() + static_cast<std::ptrdiff_t>(most_),
                               std::greater());
      kept.resize(most_);
    }
    std::ranges::sort(kept, {}, [](const auto& entry) { return entry.second; });
    for (const auto& [rows, hash] : kept) {
      encoding.ngrams.push_back(hash);
      encoding.weights.push_back(static_cast<float>(inverse_document_frequency(rows, rows_)));
    }
  }

 private:
  std::size_t most_;
  Rules rules_;
  Frequencies counts_;
  double rows_ = 0;
};

/// An input is (1 + ln count) · idf, before each kind of n-gram is scaled to `text_length`.
class TfIdfEncoder final : public ColumnEncoder {
 public:
  explicit TfIdfEncoder(const ColumnEncoding& encoding)
      : encoding_(encoding), index_(encoding.ngrams) {}

  void apply(const InputCell& cell, InputRow inputs) const override {
    thread_local NgramHasher hasher;
    thread_local Buffer<float> values;  // There is one for each n-gram, and it is 0 between calls.
    thread_local std::vector<std::uint32_t> found;
    values.resize(encoding_.ngrams.size());
    found.clear();
    for (const std::uint32_t hash : hasher(cell.text())) {
      const std::uint32_t i = index_.find(hash);
      if (i != KeyIndex::absent && values[i]++ == 0) found.push_back(i);
    }
    const auto group_of = [&](std::uint32_t i) { return encoding_.ngrams[i] / character_ngram; };
    std::array<double, 2> factors{};
    for (const std::uint32_t i : found) {
      values[i] = encoding_.weights[i] * (values[i] == 1 ? 1 : 1 + std::log(values[i]));
      factors.at(group_of(i)) += double{values[i]} * values[i];
    }
    for (double& factor : factors) factor = factor > 0 ? text_length / std::sqrt(factor) : 0;
    for (const std::uint32_t i : found)
      inputs.put(i, std::exchange(values[i], 0) * factors.at(group_of(i)));
  }

 private:
  const ColumnEncoding& encoding_;
  KeyIndex index_;
};

class TextKind final : public ColumnKind {
 public:
  [[nodiscard]] std::unique_ptr<Vocabulary> vocabulary(const TrainingColumn& data) const override {
    // The first layer's weights for one text column stay within 128 MB.
    return std::make_unique<Ngrams>(
        std::clamp((1UZ << 25) / data.plan.first_units, 1UZ << 14, 1UZ << 19), data.plan.rules);
  }

  void refit(const ColumnEncoding& encoding, std::size_t first, FoldFitter& fold) const override {
    for (std::size_t i = 0; i < encoding.ngrams.size(); ++i) {
      const TermCount count{fold.sums().nonzeros[first + i], fold.sums().nonzero_copies[first + i]};
      const double idf = inverse_document_frequency(count.copies, fold.sums().copies);
      fold.multiply(first + i, count.recurs() ? idf / encoding.weights[i] : 0);
    }
    const std::size_t words =
        std::ranges::lower_bound(encoding.ngrams, character_ngram) - encoding.ngrams.begin();
    fold.keep_length({first, words});
    fold.keep_length({first + words, encoding.ngrams.size() - words});
  }

  [[nodiscard]] bool is_valid(const ColumnEncoding& encoding) const override {
    return !encoding.indicator && encoding.categories.empty() &&
           encoding.weights.size() == encoding.ngrams.size();
  }

  [[nodiscard]] std::size_t input_count(const ColumnEncoding& encoding) const override {
    return encoding.ngrams.size();
  }

  [[nodiscard]] std::vector<std::string> input_names(
      const ColumnEncoding& encoding) const override {
    const auto name = [](std::uint32_t hash) { return fmt::format("#{:08x}", hash); };
    return {std::from_range, std::views::transform(encoding.ngrams, name)};
  }

  [[nodiscard]] std::unique_ptr<ColumnEncoder> encoder(const ColumnEncoding& encoding,
                                                       NumberScaling /*scaling*/) const override {
    return std::make_unique<TfIdfEncoder>(encoding);
  }
};

}  // namespace

const std::vector<std::uint32_t>& NgramHasher::operator()(std::string_view text) {
  hashes_.clear();
  fold_words(is_missing(text) ? "" : text, folded_);
  const auto add = [&](std::size_t begin, std::size_t end, std::uint32_t kind) {
    const auto hash = static_cast<std::uint32_t>(XXH3_64bits(&folded_[begin], end - begin));
    hashes_.push_back((hash & ~character_ngram) | kind);
  };
  const auto next_character = [&](std::size_t at) {
    while ((folded_[++at] & 0xc0) == 0x80) continue;
    return at;
  };
  // Each word lies between the spaces at `before` and `after`.
  std::size_t earlier = 0;
  for (std::size_t before = 0, after = 0; before + 1 < folded_.size(); before = after) {
    after = folded_.find(' ', before + 1);
    add(before + 1, after, 0);
    if (before > 0) add(earlier + 1, after, 0);
    earlier = before;
    for (std::size_t begin = before; begin < after; begin = next_character(begin)) {
      for (std::size_t end = begin, length = 1; end <= after && length <= longest_run; ++length) {
        end = next_character(end);
        if (length >= shortest_run) add(begin, end, character_ngram);
      }
    }
  }
  return hashes_;
}

const ColumnKind& text_kind() {
  static const TextKind kind;
  return kind;
}

}  // namespace polytome
