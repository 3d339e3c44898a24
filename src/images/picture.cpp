#include "images/picture.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/arithmetic.hpp"

namespace polytome {
namespace {

/// Holds, for each output position on one axis, its first input position and the filter weights.
struct Taps {
  Taps(std::size_t from, std::size_t to) {
    const double step = ratio(from, to);
    const double reach = std::max(step, 1.0);
    for (std::size_t i = 0; i < to; ++i) {
      const double center = (static_cast<double>(i) + 0.5) * step - 0.5;
      const auto first = static_cast<std::size_t>(std::max(std::floor(center - reach) + 1, 0.0));
      const std::size_t end = std::min(static_cast<std::size_t>(std::ceil(center + reach)), from);
      double sum = 0;
      for (std::size_t k = first; k < end; ++k)
        sum += weights.emplace_back(1 - std::abs(static_cast<double>(k) - center) / reach);
      for (float& weight : std::span(weights).last(end - first)) weight /= static_cast<float>(sum);
      firsts.push_back(first);
      starts.push_back(weights.size());
    }
  }

  [[nodiscard]] std::span<const float> of(std::size_t i) const {
    return std::span(weights).subspan(starts[i], starts[i + 1] - starts[i]);
  }

  std::vector<std::size_t> firsts;
  std::vector<std::size_t> starts{0};
  std::vector<float> weights;
};

void put_pixel(const std::array<float, 3>& value, std::size_t channels,
               std::span<std::uint8_t> out) {
  const auto rounded = [](float x) {
    return static_cast<std::uint8_t>(std::min(x + 0.5F, 255.0F));
  };
  if (channels > out.size()) {
    out[0] = rounded(0.299F * value[0] + 0.587F * value[1] + 0.114F * value[2]);
    return;
  }
  for (std::size_t c = 0; c < out.size(); ++c) out[c] = rounded(value[channels == 1 ? 0 : c]);
}

}  // namespace

void flatten_alpha(Picture& picture, bool premultiplied) {
  const std::size_t colours = --picture.size.channels;
  std::uint8_t* pixels = picture.pixels.data();
  for (std::size_t i = 0; i < picture.size.height * picture.size.width; ++i) {
    const unsigned alpha = pixels[i * (colours + 1) + colours];
    for (std::size_t c = 0; c < colours; ++c) {
      const unsigned value = pixels[i * (colours + 1) + c];
      pixels[i * colours + c] =
          std::min((premultiplied ? value : (value * alpha + 127) / 255) + 255 - alpha, 255U);
    }
  }
}

void resize_picture(const Picture& picture, PictureSize size, std::uint8_t* out) {
  const PictureSize from = picture.size;
  const int turn = picture.orientation;
  if (turn == 1 && from.height == size.height && from.width == size.width &&
      from.channels == size.channels) {
    std::copy_n(picture.pixels.data(), size.values(), out);
    return;
  }
  const bool sideways = picture.lies_on_its_side();
  const bool mirrors_x = turn == 2 || turn == 3 || turn == 7 || turn == 8;
  const bool mirrors_y = turn == 3 || turn == 4 || turn == 6 || turn == 7;
  const std::size_t height = sideways ? size.width : size.height;  // Sides are before rotation.
  const std::size_t width = sideways ? size.height : size.width;
  const Taps down(from.height, height);
  const Taps across(from.width, width);
  std::vector<float> line(from.width * from.channels);
  for (std::size_t y = 0; y < height; ++y) {
    std::ranges::fill(line, 0.0F);
    const std::uint8_t* source = &picture.pixels[down.firsts[y] * line.size()];
    for (const float weight : down.of(y)) {
      for (std::size_t i = 0; i < line.size(); ++i)
        line[i] += weight * static_cast<float>(source[i]);
      source += line.size();
    }
    for (std::size_t x = 0; x < width; ++x) {
      std::array<float, 3> value{};
      const float* next = &line[across.firsts[x] * from.channels];
      for (const float weight : across.of(x)) {
        for (std::size_t c = 0; c < from.channels; ++c) value[c] += weight * *next++;
      }
      const std::size_t u = mirrors_x ? width - 1 - x : x;
      const std::size_t v = mirrors_y ? height - 1 - y : y;
      put_pixel(value, from.channels,
                {out + (sideways ? u * height + v : v * width + u) * size.channels, size.channels});
    }
  }
}

void alter_picture(const std::uint8_t* pixels, PictureSize size, bool flip, long down, long right,
                   std::uint8_t* out) {
  const auto height = static_cast<long>(size.height);
  const auto width = static_cast<long>(size.width);
  for (long y = 0; y < height; ++y) {
    for (long x = 0; x < width; ++x) {
      const long column = std::clamp(x - right, 0L, width - 1);
      const long at =
          std::clamp(y - down, 0L, height - 1) * width + (flip ? width - 1 - column : column);
      out = std::copy_n(pixels + at * size.channels, size.channels, out);
    }
  }
}

}  // namespace polytome
