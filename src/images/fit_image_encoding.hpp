#pragma once

#include "data/examples.hpp"
#include "images/album.hpp"

namespace polytome {

/// Chooses what the options leave open, from a sample of the pictures. `labelled` has their
/// targets.
ImageEncoding fit_image_encoding(const Album& album, const Examples& labelled,
                                 ImageFeatures features, const Options& options, Team& team);

}  // namespace polytome
