// Free text as hashed n-grams. docs/model-file.md specifies them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/thread_pool.hpp"
#include "data/dataset.hpp"
#include "data/table.hpp"

namespace polytome {

/// Character n-grams have this bit in their hashes, and word n-grams do not.
inline constexpr std::uint32_t character_ngram = 1U << 31;

class NgramHasher {
 public:
  /// Words, pairs of words, and runs of characters within words, with repeats. Valid until the
  /// next call.
  const std::vector<std::uint32_t>& operator()(std::string_view text);

 private:
  std::string folded_;
  std::vector<std::uint32_t> hashes_;
};

/// Keeps up to `most` of the commonest n-grams of these rows, with their inverse document
/// frequencies. A row counts as `copies` of itself, if they are given.
void fit_ngrams(const TextColumn& texts, Rows rows, std::span<const float> copies, std::size_t most,
                ThreadPool& pool, ColumnEncoding& encoding);

}  // namespace polytome
