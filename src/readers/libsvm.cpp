#include "readers/libsvm.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "readers/csv_layout.hpp"

namespace polytome {
namespace {

bool is_space(char c) { return c == ' ' || c == '\t' || c == '\r'; }

/// Consumes and returns the next word, which is empty at the line's end or at a comment.
std::string_view next_word(std::string_view& line) {
  const auto* begin = std::ranges::find_if_not(line, is_space);
  const auto* end = std::find_if(begin, line.end(), is_space);
  line = {end, line.end()};
  return begin != end && *begin == '#' ? "" : std::string_view(begin, end);
}

struct Entry {
  std::uint64_t index = 0;
  double value = 0;
};

std::optional<Entry> parse_entry(std::string_view word) {
  Entry entry;
  const auto [colon, error] = std::from_chars(word.begin(), word.end(), entry.index);
  if (error == std::errc::invalid_argument || colon == word.end() || *colon != ':') return {};
  if (error != std::errc()) entry.index = -1;
  const auto value = parse_number({colon + 1, word.end()});
  if (!value) return {};
  entry.value = *value;
  return entry;
}

/// Removes the labels from `line` and returns them. An unlabelled row starts with an entry.
std::string_view take_labels(std::string_view& line) {
  std::string_view rest = line;
  std::string_view labels = next_word(rest);
  if (labels.empty() || labels.contains(':')) return "";
  for (std::string_view word = labels; word.ends_with(',');) {  // Labels may be "1, 4, 7".
    std::string_view ahead = rest;
    word = next_word(ahead);
    if (word.empty() || word.contains(':')) break;
    labels = {labels.begin(), word.end()};
    rest = ahead;
  }
  line = rest;
  return labels;
}

class LibsvmReader final : public Reader {
 public:
  LibsvmReader(std::string source, InputFile file)
      : records_(std::move(file), {.delimiter = ' ', .quotes = false}) {
    header_ = {.source = std::move(source), .columns = {"label"}, .hints = {{}}, .sparse = true};
  }

  bool fetch(Chunk& chunk) override {
    // Comments are not rows.
    while (records_.next(chunk, least_chunk_rows, chunk_bytes)) {
      std::size_t kept = 0;
      for (std::size_t r = 0; r < chunk.rows; ++r) {
        if (std::string_view line = line_of(chunk, r); next_word(line).empty()) continue;
        chunk.row_places[kept] = chunk.row_places[r];
        chunk.offsets[2 * kept] = chunk.offsets[2 * r];
        chunk.offsets[2 * kept++ + 1] = chunk.offsets[2 * r + 1];
      }
      chunk.rows = kept;
      if (kept > 0) return true;
    }
    return false;
  }

  void decode(Chunk& chunk) const override {
    chunk.prepare(selection_);
    chunk.entries.clear();
    for (std::size_t r = 0; r < chunk.rows; ++r) {
      std::string_view line = line_of(chunk, r);
      const std::string_view labels = take_labels(line);
      if (!is_utf8(labels)) refuse_encoding(cell_name(header_, chunk.places[r], 0), labels);
      std::fill_n(chunk.views.data() + r * chunk.text_slots, chunk.text_slots, labels);
      for (std::string_view word; !(word = next_word(line)).empty();) {
        if (!word.starts_with("qid:")) add_entry(chunk, r, word);
      }
      chunk.entries.end_row();
    }
    chunk.sparse = chunk.entries.view(limits::feature_index + 1);
  }

 private:
  static std::string_view line_of(const Chunk& chunk, std::size_t r) {
    return {&chunk.bytes[chunk.offsets[2 * r]], &chunk.bytes[chunk.offsets[2 * r + 1]]};
  }

  void add_entry(Chunk& chunk, std::size_t r, std::string_view word) const {
    const auto entry = parse_entry(word);
    if (!entry || !(std::abs(entry->value) <= limits::magnitude)) {
      fail("{}, row {}: {} is not INDEX:VALUE with a finite value; correct or remove it",
           header_.source, chunk.places[r], quote(word));
    }
    if (entry->index > limits::feature_index) {
      fail("{}, row {}: the index of {} is past the limit of {}; renumber the features",
           header_.source, chunk.places[r], quote(word), with_commas(limits::feature_index));
    }
    chunk.entries.add(entry->index - selection_.index_base, static_cast<float>(entry->value));
  }

  RecordSplitter records_;
};

}  // namespace

bool looks_like_libsvm(std::string_view start) {
  // A time, such as 12:30, looks like an entry; but a table has a header or delimiters as well.
  for (std::size_t lines = 0; lines < 100 && !start.empty(); ++lines) {
    std::string_view line = start.substr(0, start.find('\n'));
    start.remove_prefix(std::min(line.size() + 1, start.size()));
    const std::string_view labels = take_labels(line);
    std::string_view word = next_word(line);
    if (word.starts_with("qid:")) word = next_word(line);
    if (!word.empty()) return parse_entry(word) && labels.find_first_of(";|/") == std::string::npos;
    if (labels.find_first_not_of("0123456789+-., ") != std::string_view::npos) return false;
  }
  return false;
}

std::unique_ptr<Reader> open_libsvm(InputFile file) {
  std::string source = file.name();
  return std::make_unique<LibsvmReader>(std::move(source), std::move(file));
}

}  // namespace polytome
