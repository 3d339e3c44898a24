#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace polytome {

struct PictureSize {
  std::size_t height = 0;
  std::size_t width = 0;
  std::size_t channels = 0;

  [[nodiscard]] std::size_t values() const { return height * width * channels; }
};

/// A picture's pixels are grey or RGB bytes, laid out as [height][width][channels].
struct Picture {
  PictureSize size;
  std::vector<std::uint8_t> pixels;
  int orientation = 1;  // This EXIF code says how to turn the picture upright.

  [[nodiscard]] bool lies_on_its_side() const { return orientation >= 5 && orientation <= 8; }
};

bool looks_like_picture(std::string_view start);

/// Reads JPEG, PNG, BMP or TIFF. A large JPEG is shrunk as it is decoded, but to no less than twice
/// `least_side` each way. Throws a DataError that names the file.
Picture read_picture(const std::filesystem::path& path, std::size_t least_side);

/// Decodes a file's contents as read_picture does.
Picture decode_picture(std::string_view bytes, std::string_view name, std::size_t least_side);

/// Composites the picture on white, and drops its last channel, which must be alpha.
void flatten_alpha(Picture& picture, bool premultiplied = false);

/// Writes the picture upright, with the height, width and channels of `size`. It resamples with a
/// triangle filter, which widens to prevent aliasing when the picture shrinks.
void resize_picture(const Picture& picture, PictureSize size, std::uint8_t* out);

/// Mirrors the picture left to right if `flip` is set, then shifts it, repeating the edge pixels.
void alter_picture(const std::uint8_t* pixels, PictureSize size, bool flip, long down, long right,
                   std::uint8_t* out);

}  // namespace polytome
