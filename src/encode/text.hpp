// Free text as hashed n-grams. docs/model-file.md specifies them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "encode/vocabulary.hpp"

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

/// It keeps up to `most` of the commonest n-grams, with their inverse document frequencies.
std::unique_ptr<Vocabulary> make_ngram_vocabulary(std::size_t most);

}  // namespace polytome
