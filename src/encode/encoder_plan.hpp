#pragma once

#include <functional>

#include "data/dataset.hpp"
#include "encode/vocabulary.hpp"

namespace polytome {

/// How to fit an encoder.
struct EncoderPlan {
  Rows rows;                       // The training rows; no other is looked at.
  std::span<const float> weights;  // For the moments; may be empty.
  bool scales = true;
  bool centers = false;     // Even without scaling.
  bool robust = false;      // Go by quantiles, which outliers do not move.
  bool is_image = false;    // The features are bytes of pixels.
  bool is_picture = false;  // They were made from pictures, in any way.
  bool more_rows = false;   // Later rows may use features that these do not.
  std::size_t first_units = 1;
  /// This counts the terms of all the training rows, which may be more than the table has. It is
  /// given an encoder that has its columns' types.
  std::function<void(const Encoder&, Vocabularies&)> count_terms;
};

}  // namespace polytome
