#include "report/mistakes.hpp"

#include <fmt/format.h>
#include <turbojpeg.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "data/labels.hpp"
#include "evaluate/column_swap.hpp"
#include "images/image_reader.hpp"
#include "load/column_types.hpp"
#include "report/page.hpp"

namespace polytome {
namespace {

constexpr std::size_t most_mistakes = 24;
constexpr std::size_t shown_cells = 6;
constexpr std::size_t thumbnail_side = 160;

/// Returns a data URL of the picture, shrunk if it is large.
std::string thumbnail_of(const Picture& picture) {
  PictureSize size = picture.size;
  if (picture.lies_on_its_side()) std::swap(size.height, size.width);
  const double factor = std::min(ratio(thumbnail_side, std::max(size.height, size.width)), 1.0);
  for (std::size_t* side : {&size.height, &size.width})
    *side = std::max(std::lround(factor * static_cast<double>(*side)), 1L);
  size.channels = 3;
  std::vector<std::uint8_t> pixels(size.values());
  resize_picture(picture, size, pixels.data());

  const std::unique_ptr<void, decltype(&tjDestroy)> encoder(tjInitCompress(), tjDestroy);
  const auto width = static_cast<int>(size.width);
  const auto height = static_cast<int>(size.height);
  std::vector<std::uint8_t> jpeg(tjBufSize(width, height, TJSAMP_444));
  std::uint8_t* start = jpeg.data();
  unsigned long length = 0;
  if (tjCompress2(encoder.get(), pixels.data(), width, 0, height, TJPF_RGB, &start, &length,
                  TJSAMP_444, factor < 1 ? 80 : 95, TJFLAG_NOREALLOC) != 0) {
    fail("cannot make a thumbnail: {}", tjGetErrorStr2(encoder.get()));
  }
  return fmt::format("data:image/jpeg,%{:02x}", fmt::join(std::span(jpeg).first(length), "%"));
}

/// Formats the value in the fewest digits that the matrix's type needs.
std::string spell_cell(const Matrix& numbers, double value) {
  const bool narrow = std::holds_alternative<const float*>(numbers.values);
  return narrow ? fmt::to_string(static_cast<float>(value)) : fmt::to_string(value);
}

/// Returns the row's picture, from its file or from its pixels.
std::optional<Picture> picture_in(const ModelParts& model, const ScoredRows& rows, std::size_t r) {
  if (const ImageList* image_list = image_list_of(rows.reader))
    return image_list->picture(rows.first + r, thumbnail_side);
  const auto encoding = image_encoding_of(model);
  if (!encoding || is_given(rows.cells.sparse) ||
      (encoding->channels != 1 && encoding->channels != 3))
    return std::nullopt;
  Picture picture{.size = size_of(*encoding)};
  std::vector<double> values(picture.size.values());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = rows.cells.number(r, i);
  if (!all_finite(values)) return std::nullopt;
  const auto [low, high] = std::ranges::minmax(values);
  for (const double value : values)
    picture.pixels.push_back(std::lround(255 * ratio(value - low, high - low)));
  return picture;
}

}  // namespace

std::optional<Mistakes::Mistake> Mistakes::mistake_in(const ScoredRows& rows, std::size_t r) const {
  const std::size_t classes = model_.classes().size();
  const float* probabilities = &rows.predictions.probabilities[r * classes];
  if (model_.task() != Task::multilabel) {
    const std::int32_t label = rows.truth.labels[r];
    const std::int32_t answer = rows.predictions.decisions[r];
    if (label == no_label || label == answer) return std::nullopt;
    const auto truth = static_cast<std::size_t>(label);
    return Mistake{probabilities[answer], truth, static_cast<std::size_t>(answer),
                   truth < classes ? probabilities[truth] : 0};
  }
  std::optional<Mistake> surest;
  for (std::size_t j = 0; j < classes; ++j) {
    const float target = rows.truth.indicators[r * classes + j];
    const bool answer = rows.predictions.decisions[r * classes + j] != 0;
    if (std::isnan(target) || (target > 0.5F) == answer) continue;
    const float confidence = answer ? probabilities[j] : 1 - probabilities[j];
    if (!surest || confidence > surest->confidence)
      surest = Mistake{confidence, j, answer ? 1U : 0U, 1 - confidence};
  }
  return surest;
}

void Mistakes::describe(const ScoredRows& rows, std::size_t r, Mistake& mistake) const {
  const ModelParts& parts = model_.parts();
  mistake.place = rows.cells.place(r);
  if (const auto picture = picture_in(parts, rows, r)) {
    mistake.thumbnail = thumbnail_of(*picture);
    if (const ImageList* image_list = image_list_of(rows.reader);
        image_list != nullptr && !image_list->files.empty())
      mistake.file = image_list->files[rows.first + r].filename().string();
    return;
  }
  if (is_given(rows.cells.sparse)) return;
  std::size_t number_slot = 0;
  std::size_t text_slot = 0;
  for (std::size_t j = 0; j < parts.schema.feature_count(); ++j) {
    if (!parts.encoder.columns.empty() && is_textual(parts.encoder.columns[j].type)) {
      mistake.cells.push_back(printable(rows.cells.text(r, text_slot++), 300));
    } else {
      const double value = rows.cells.number(r, number_slot++);
      mistake.cells.push_back(std::isnan(value) ? "" : spell_cell(rows.cells.numbers, value));
    }
  }
}

void Mistakes::add(const ScoredRows& rows) {
  for (std::size_t r = 0; r < rows.cells.rows; ++r) {
    auto mistake = mistake_in(rows, r);
    if (!mistake) continue;
    const auto at =
        std::ranges::upper_bound(kept_, mistake->confidence, std::greater(), &Mistake::confidence);
    if (std::cmp_greater_equal(at - kept_.begin(), most_mistakes)) continue;
    describe(rows, r, *mistake);
    kept_.insert(at, std::move(*mistake));
    kept_.resize(std::min(kept_.size(), most_mistakes));
  }
}

Json Mistakes::finish(std::span<const std::size_t> columns) const {
  columns = columns.first(std::min(columns.size(), shown_cells));
  Json names = Json::array();
  Json rows = Json::array();
  for (const Mistake& mistake : kept_) {
    Json cells = Json::array();
    for (const std::size_t j : mistake.cells.empty() ? columns.first(0) : columns) {
      cells.push_back(mistake.cells[j]);
      if (rows.empty()) names.push_back(feature_name(model_.parts().schema, j));
    }
    rows.push_back({{"place", place_name(mistake.place)},
                    {"truth", mistake.truth},
                    {"answer", mistake.answer},
                    {"confidence", rounded(mistake.confidence)},
                    {"truth_probability", rounded(mistake.truth_probability)},
                    {"cells", std::move(cells)},
                    {"file", mistake.file},
                    {"thumbnail", mistake.thumbnail}});
  }
  return {{"columns", std::move(names)}, {"rows", std::move(rows)}};
}

}  // namespace polytome
