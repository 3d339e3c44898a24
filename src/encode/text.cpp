#include "encode/text.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/key_index.hpp"
#include "base/text.hpp"
#include "data/numbers.hpp"

namespace polytome {
namespace {

constexpr std::size_t shortest_run = 3;
constexpr std::size_t longest_run = 5;

/// For each n-gram, the rows that have it.
struct Frequencies {
  void add(std::uint32_t hash, double copies, std::size_t row) {
    const std::size_t at = index.add(hash);
    if (at == counts.size()) counts.push_back({0, row - 1});
    if (std::exchange(counts[at].last_row, row) != row) counts[at].rows += copies;
  }

  struct Count {
    double rows;
    std::size_t last_row;
  };
  KeyIndex index;
  std::vector<Count> counts;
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

void fit_ngrams(const TextColumn& texts, Rows rows, std::span<const float> copies, std::size_t most,
                ThreadPool& pool, ColumnEncoding& encoding) {
  const auto copies_of = [&](std::size_t row) {
    return copies.empty() ? 1 : std::max(copies[row], 1.0F);
  };
  const std::size_t shard_rows = std::max<std::size_t>(divide_up(rows.size(), 4), 2000);
  std::vector<Frequencies> shards(divide_up(rows.size(), shard_rows));
  pool.run(shards.size(), [&](std::size_t shard, std::size_t /*worker*/) {
    NgramHasher hasher;
    for (std::size_t i = shard * shard_rows; i < std::min((shard + 1) * shard_rows, rows.size());
         ++i) {
      for (const std::uint32_t hash : hasher(texts[rows[i]])) {
        shards[shard].add(hash, copies_of(rows[i]), i);
      }
    }
  });
  Frequencies& all = shards[0];
  for (std::size_t shard = 1; shard < shards.size(); ++shard) {
    const Frequencies part = std::move(shards[shard]);
    for (std::size_t i = 0; i < part.counts.size(); ++i) {
      all.add(part.index.keys()[i], part.counts[i].rows, rows.size() + shard);
    }
  }

  // An n-gram of one row teaches little, and would let the model file betray that row's words.
  std::vector<std::pair<double, std::uint32_t>> kept;
  for (std::size_t i = 0; i < all.counts.size(); ++i) {
    if (all.counts[i].rows >= 2) kept.emplace_back(all.counts[i].rows, all.index.keys()[i]);
  }
  if (kept.size() > most) {
    std::ranges::nth_element(kept, kept.begin() + static_cast<std::ptrdiff_t>(most),
                             std::greater());
    kept.resize(most);
  }
  std::ranges::sort(kept, {}, [](const auto& entry) { return entry.second; });
  double total = 0;
  for (const std::size_t row : rows) total += copies_of(row);
  for (const auto& [count, hash] : kept) {
    encoding.ngrams.push_back(hash);
    encoding.weights.push_back(static_cast<float>(1 + std::log((1 + total) / (1 + count))));
  }
}

}  // namespace polytome
