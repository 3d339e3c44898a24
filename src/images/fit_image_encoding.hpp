#pragma once

#include "data/examples.hpp"
#include "images/image_list.hpp"

namespace polytome {

/// Chooses what the options leave open, from a sample of the pictures. `labelled` has their
/// targets.
ImageEncoding fit_image_encoding(const ImageList& image_list, const Examples& labelled,
                                 ImageFeatures features, const Options& options, ThreadPool& pool);

}  // namespace polytome
