#pragma once

#include "data/examples.hpp"
#include "images/image_list.hpp"

namespace polytome {

/// Fits the encoding's unset options on a sample of the pictures. `labelled` has their targets.
ImageEncoding fit_image_encoding(const ImageList& image_list, const Examples& labelled,
                                 ImageFeatures features, const Options& options, ThreadPool& pool);

}  // namespace polytome
