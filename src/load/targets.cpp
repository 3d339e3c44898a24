#include "load/targets.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/numbers.hpp"

namespace polytome {

TargetParser::TargetParser(const Header& header, const Columns& columns, Selection& selection,
                           std::vector<std::string> known_classes,
                           std::vector<std::string> missing_labels)
    : header_(header),
      columns_(columns),
      first_slot_(selection.texts.size()),
      index_(std::move(known_classes)),
      missing_labels_(std::move(missing_labels)) {
  selection.first_label = first_slot_;
  selection.labels = columns.targets.size();
  selection.texts.append_range(columns.targets);
  if (columns.weight) selection.texts.push_back(*columns.weight);
}

std::int32_t TargetParser::label_of(const Chunk& chunk, std::size_t row, std::string_view cell) {
  if (cell.empty() || std::ranges::contains(missing_labels_, cell)) return no_label;
  // With a decimal comma, the class 1,0 is the class 1.
  const bool comma = header_.hints[columns_.targets[0]].decimal == DecimalMark::comma &&
                     header_.hints[columns_.targets[0]].numeric;
  std::string pointed;
  if (comma && cell.contains(',')) {
    std::ranges::replace(pointed = cell, ',', '.');
    if (label_value(pointed)) cell = pointed;
  }
  const std::int32_t label = index_(cell);
  if (names().size() > limits::classes) {
    fail<TooManyLabels>(
        "{}: more than {} different labels, so the target holds measurements, sentences or "
        "identifiers, not classes",
        cell_name(header_, chunk.places[row], columns_.targets[0]), with_commas(limits::classes));
  }
  return label;
}

void TargetParser::labels(const Chunk& chunk, std::int32_t* out) {
  for (std::size_t r = 0; r < chunk.rows; ++r)
    out[r] = label_of(chunk, r, chunk.text(r, first_slot_));
}

void TargetParser::lists(const Chunk& chunk, std::string_view separator, SparseRows& out) {
  for (std::size_t r = 0; r < chunk.rows; ++r) {
    const std::string_view cell = chunk.text(r, first_slot_);
    for (std::size_t start = 0, end = 0; start < cell.size(); start = end + separator.size()) {
      end = std::min(cell.find(separator, start), cell.size());
      const std::int32_t label = label_of(chunk, r, trimmed(cell.substr(start, end - start)));
      if (label != no_label) out.add(label, 1);
    }
    out.end_row();
  }
}

void TargetParser::indicators(const Chunk& chunk, float* out) const {
  for (std::size_t r = 0; r < chunk.rows; ++r) {
    for (std::size_t j = 0; j < columns_.targets.size(); ++j) {
      const auto value = parse_indicator(chunk.text(r, first_slot_ + j));
      if (!value) {
        fail(
            "{}: {} is not 0 or 1, as each of several targets must be; for one column of "
            "classes, name it with `target`",
            cell_name(header_, chunk.places[r], columns_.targets[j]),
            quote(chunk.text(r, first_slot_ + j)));
      }
      *out++ = *value;
    }
  }
}

void TargetParser::weights(const Chunk& chunk, float* out) const {
  for (std::size_t r = 0; r < chunk.rows; ++r) {
    const std::string_view cell = chunk.text(r, first_slot_ + columns_.targets.size());
    const double weight = read_number(cell, header_.hints[*columns_.weight].decimal).value;
    if (!(weight >= 0 && weight <= limits::magnitude)) {
      fail("{}: {} is not a weight; weights are finite numbers, 0 or more",
           cell_name(header_, chunk.places[r], *columns_.weight), quote(cell));
    }
    out[r] = static_cast<float>(weight);
  }
}

void spread_lists(const SparseMatrix& lists, std::size_t labels, float* out) {
  std::fill_n(out, lists.rows * labels, 0.0F);
  for (std::size_t r = 0; r < lists.rows; ++r) {
    for (std::int64_t e = lists.starts[r]; e < lists.starts[r + 1]; ++e) {
      if (const auto label = static_cast<std::size_t>(lists.indices[e]); label < labels) {
        out[r * labels + label] = 1;
      }
    }
  }
}

void refuse_foreign_labels(std::string_view source, std::span<const std::string> found,
                           std::span<const std::string> known) {
  fail(
      "{}: the labels do not match the model's. The file has {}, and the model has {}; respell "
      "them, or name the right column with `target`",
      source, quote_some(found), quote_some(known));
}

}  // namespace polytome
