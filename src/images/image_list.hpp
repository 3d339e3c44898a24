#pragma once

#include <optional>

#include "data/table.hpp"
#include "images/picture.hpp"
#include "readers/reader.hpp"

namespace polytome {

/// Pictures, as files or as pixels, each with a row of text such as its path and its label.
struct ImageList {
  /// Picture files and folders of them. Within a folder, each folder is a class.
  static ImageList of_paths(std::span<const std::filesystem::path> paths);
  /// A table with a column of paths, which start from `folder`.
  static ImageList of_manifest(Reader& table, std::size_t column,
                               const std::filesystem::path& folder);
  /// An IDX file of bytes.
  static ImageList of_pixels(Reader& reader);
  /// It borrows the pixels.
  static ImageList of_images(const Images& images);

  /// See read_picture.
  [[nodiscard]] Picture picture(std::size_t row, std::size_t least_side) const;

  Header header;
  std::size_t rows = 0;
  std::vector<TextColumn> cells;    // per column
  std::vector<std::size_t> places;  // May be empty.

  std::vector<std::filesystem::path> files;  // Empty where there are pixels.
  PictureSize size;
  const std::uint8_t* pixels = nullptr;
  Buffer<std::uint8_t> owned_pixels;
  std::vector<std::string_view> encoded;  // The contents of files, in place of both.
};

}  // namespace polytome
