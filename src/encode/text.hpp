// Free text is encoded as hashed n-grams, which docs/model-file.md specifies.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "encode/column_kind.hpp"

namespace polytome {

/// Character n-grams have this bit in their hashes, and word n-grams do not.
inline constexpr std::uint32_t character_ngram = 1U << 31;

class NgramHasher {
 public:
  /// Returns the hashes of the words, word pairs and character n-grams within words, with repeats.
  /// The result is valid until the next call.
  const std::vector<std::uint32_t>& operator()(std::string_view text);

 private:
  std::string folded_;
  std::vector<std::uint32_t> hashes_;
};

/// Each of the commonest n-grams has an input, which is its TF-IDF.
const ColumnKind& text_kind();

}  // namespace polytome
