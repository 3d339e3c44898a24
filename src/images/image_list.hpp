#pragma once

#include <optional>

#include "data/table.hpp"
#include "images/picture.hpp"
#include "readers/reader.hpp"

namespace polytome {

/// Lists pictures, as files or as pixels, each with a row of text such as its path and its label.
struct ImageList {
  /// Lists picture files and folders of them. Each subfolder of a given folder is a class.
  static ImageList of_paths(std::span<const std::filesystem::path> paths);
  /// Lists the pictures in a table's column of paths, which are relative to `folder`.
  static ImageList of_manifest(Reader& table, std::size_t column,
                               const std::filesystem::path& folder);
  /// Lists the pictures in an IDX file of bytes.
  static ImageList of_pixels(Reader& reader);
  /// Lists the caller's pictures, and borrows their pixels.
  static ImageList of_images(const Images& images);

  /// Returns one row's picture. read_picture explains `least_side`.
  [[nodiscard]] Picture picture(std::size_t row, std::size_t least_side) const;

  Header header;
  std::size_t rows = 0;
  std::vector<TextColumn> cells;    // Each column has one.
  std::vector<std::size_t> places;  // These are the rows' numbers in the source file, if any.

  std::vector<std::filesystem::path> files;  // This is empty if the pictures are in memory.
  PictureSize size;
  const std::uint8_t* pixels = nullptr;
  Buffer<std::uint8_t> owned_pixels;
  std::vector<std::string_view> encoded;  // These file contents replace `files` and `pixels`.
};

}  // namespace polytome
