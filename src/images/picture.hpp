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

/// Bytes as [height][width][channels], which are grey or RGB.
struct Picture {
  PictureSize size;
  std::vector<std::uint8_t> pixels;
  int orientation = 1;  // EXIF's number for how it must be turned to be upright.

  [[nodiscard]] bool lies_on_its_side() const { return orientation >= 5 && orientation <= 8; }
};

bool looks_like_picture(std::string_view start);

/// Reads JPEG, PNG, BMP or TIFF. A large JPEG is shrunk as it is decoded, but to no less than twice
/// `least_side` each way. Throws a DataError that names the file.
Picture read_picture(const std::filesystem::path& path, std::size_t least_side);

/// The same from a file's contents.
Picture decode_picture(std::string_view bytes, std::string_view name, std::size_t least_side);

/// Lays a picture whose last channel is its opacity on white, and drops that channel.
void flatten_alpha(Picture& picture, bool premultiplied = false);

/// Writes the picture upright, stretched to `size` through a triangle filter as wide as the
/// shrinking needs, and in that many channels.
void resize_picture(const Picture& picture, PictureSize size, std::uint8_t* out);

/// Mirrors left and right, or not, and then moves the picture, repeating its edges.
void alter_picture(const std::uint8_t* pixels, PictureSize size, bool flip, long down, long right,
                   std::uint8_t* out);

}  // namespace polytome
