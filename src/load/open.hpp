// Chooses how to read files and frames: as a table, or as pictures.
#pragma once

#include "images/image_reader.hpp"

namespace polytome {

/// Returns the request that opens data for a model with this schema.
ReadRequest request_for(const Schema& schema, const ReadOptions& options);

/// Holds opened files or a frame: as pictures if the data is or lists pictures, else as a table.
struct OpenedData {
  std::shared_ptr<const ImageList> image_list;
  std::unique_ptr<Reader> table;
};

/// With `wants_pictures`, an IDX file counts as pictures. With a `column`, a table is a manifest.
OpenedData open_data(std::span<const std::filesystem::path> paths, const ReadRequest& request,
                     bool wants_pictures, const std::optional<std::string>& column);

/// Returns a reader of the numbers or cells that the model's encoder reads.
std::unique_ptr<Reader> open_for_model(std::span<const std::filesystem::path> paths,
                                       const ModelParts& model, const ReadOptions& options,
                                       Device device);
std::unique_ptr<Reader> open_for_model(const Frame& frame, const ModelParts& model, Device device);
/// If the data is Arrays, it must have a frame.
std::unique_ptr<Reader> open_for_model(const Data& data, const ModelParts& model,
                                       const ReadOptions& options, Device device);

/// Returns the data's paths, or none if it is not in files.
std::span<const std::filesystem::path> paths_of(const Data& data);

}  // namespace polytome
