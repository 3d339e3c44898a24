#include "data/targets.hpp"

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace polytome {

void TargetParser::labels(const Chunk& chunk, std::int32_t* out) {
  for (std::size_t r = 0; r < chunk.rows; ++r) {
    const std::string_view cell = chunk.text(r, 0);
    const std::size_t known = names().size();
    out[r] = cell.empty() ? no_label : index_(cell);
    if (names().size() == known) continue;
    if (names().size() > limits::classes) {
      fail(
          "{}: more than {} different labels; a target holds classes, not measurements or "
          "identifiers, so choose another with `target`",
          cell_name(header_, chunk.places[r], columns_.targets[0]), with_commas(limits::classes));
    }
    if (!is_utf8(cell)) {
      fail("{}: {} is not UTF-8 text; save the file as UTF-8",
           cell_name(header_, chunk.places[r], columns_.targets[0]), quote(cell));
    }
  }
}

void TargetParser::indicators(const Chunk& chunk, float* out) const {
  for (std::size_t r = 0; r < chunk.rows; ++r) {
    for (std::size_t j = 0; j < columns_.targets.size(); ++j) {
      const auto value = parse_indicator(chunk.text(r, j));
      if (!value) {
        fail(
            "{}: {} is not 0 or 1, as each of several targets must be; for one column of "
            "classes, name it with `target`",
            cell_name(header_, chunk.places[r], columns_.targets[j]), quote(chunk.text(r, j)));
      }
      *out++ = *value;
    }
  }
}

void TargetParser::weights(const Chunk& chunk, float* out) const {
  for (std::size_t r = 0; r < chunk.rows; ++r) {
    const std::string_view cell = chunk.text(r, columns_.targets.size());
    const double weight = parse_number(cell).value_or(-1);
    if (!(weight >= 0 && weight <= limits::magnitude)) {
      fail("{}: {} is not a weight; weights are finite numbers, 0 or more",
           cell_name(header_, chunk.places[r], *columns_.weight), quote(cell));
    }
    out[r] = static_cast<float>(weight);
  }
}

}  // namespace polytome
