#pragma once

#include "images/album.hpp"
#include "images/featurizer.hpp"
#include "polytome/model.hpp"

namespace polytome {

/// Altered copies of each training picture.
struct Alterations {
  bool flip = false;
  double shift = 0;  // The most, as a share of each side.
  std::uint64_t seed = 0;

  /// With the original.
  [[nodiscard]] std::size_t copies() const { return shift > 0 ? (flip ? 4 : 3) : (flip ? 2 : 1); }
};

/// Its rows have the album's text, and as numbers the features of each copy in turn. Without a
/// featurizer no picture is read.
std::unique_ptr<Reader> read_album(std::shared_ptr<const Album> album,
                                   std::optional<Featurizer> featurizer,
                                   Alterations alterations = {});

/// Null unless the reader is from read_album.
const Album* album_of(const Reader* reader);

/// How the model reads a picture, if it can. One that was trained on an IDX file's pixels can.
std::optional<ImageEncoding> image_encoding_of(const ModelParts& model);

/// Data in files or in a frame, opened as pictures where it is or lists them, and otherwise as a
/// table.
struct OpenedData {
  std::shared_ptr<const Album> album;
  std::unique_ptr<Reader> table;
};

/// `wants_pictures`: whether an IDX file counts as pictures. With a `column`, a table is a
/// manifest.
OpenedData open_data(std::span<const std::filesystem::path> paths, const ReadRequest& request,
                     bool wants_pictures, const std::optional<std::string>& column);

/// Rows of the numbers or cells that the model's encoder reads.
std::unique_ptr<Reader> open_for_model(std::span<const std::filesystem::path> paths,
                                       const ModelParts& model, const ReadOptions& options);
std::unique_ptr<Reader> open_for_model(const Frame& frame, const ModelParts& model);
/// Arrays must have a frame.
std::unique_ptr<Reader> open_for_model(const Data& data, const ModelParts& model,
                                       const ReadOptions& options);

/// None unless the data is in files.
std::span<const std::filesystem::path> paths_of(const Data& data);

}  // namespace polytome
