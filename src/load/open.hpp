// Chooses how to read files and frames: as a table, or as pictures.
#pragma once

#include "images/image_reader.hpp"

namespace polytome {

/// How to open data for a model.
ReadRequest request_for(const Schema& schema, const ReadOptions& options);

/// Data in files or in a frame, opened as pictures where it is or lists them, and otherwise as a
/// table.
struct OpenedData {
  std::shared_ptr<const ImageList> image_list;
  std::unique_ptr<Reader> table;
};

/// `wants_pictures`: whether an IDX file counts as pictures. With a `column`, a table is a
/// manifest.
OpenedData open_data(std::span<const std::filesystem::path> paths, const ReadRequest& request,
                     bool wants_pictures, const std::optional<std::string>& column);

/// Rows of the numbers or cells that the model's encoder reads.
std::unique_ptr<Reader> open_for_model(std::span<const std::filesystem::path> paths,
                                       const ModelParts& model, const ReadOptions& options,
                                       Device device);
std::unique_ptr<Reader> open_for_model(const Frame& frame, const ModelParts& model, Device device);
/// Arrays must have a frame.
std::unique_ptr<Reader> open_for_model(const Data& data, const ModelParts& model,
                                       const ReadOptions& options, Device device);

/// None unless the data is in files.
std::span<const std::filesystem::path> paths_of(const Data& data);

}  // namespace polytome
