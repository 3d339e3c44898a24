#pragma once

#include "base/notes.hpp"
#include "data/examples.hpp"
#include "images/image_list.hpp"

namespace polytome {

bool sets_picture_options(const Options& options);
/// Throws a UsageError if a picture option is set. Call it for data that is not pictures.
void refuse_picture_options(const Options& options);

/// Loads pictures for a new model. The labels and a sample decide the encoding, and then every
/// picture is read. `arrays`, unless null, has the targets.
Examples load_pictures(const std::shared_ptr<const ImageList>& image_list, const Arrays* arrays,
                       const Options& options, ThreadPool& pool, const Notes& notes);

}  // namespace polytome
