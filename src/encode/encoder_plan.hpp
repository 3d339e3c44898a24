#pragma once

#include <functional>

#include "data/first_release.hpp"
#include "encode/vocabulary.hpp"

namespace polytome {

/// Says how to fit an encoder.
struct EncoderPlan {
  Rows rows;                       // The encoder sees only these training rows.
  std::span<const float> weights;  // These weigh the moments, and may be empty.
  bool scales = true;
  bool centers = false;     // If set, numbers are centered even without scaling.
  bool robust = false;      // If set, scaling uses quantiles, which outliers do not move.
  bool is_image = false;    // The features are bytes of pixels.
  bool is_picture = false;  // The features were made from pictures, in any way.
  bool more_rows = false;   // Later rows may use features that these do not.
  std::size_t first_units = 1;
  std::span<const std::size_t> ignored;  // These numbers get a scale of 0.
  Rules rules = Rules::current;
  /// This counts the terms of all the training rows, which may be more than the table has. It is
  /// given an encoder that has its columns' types.
  std::function<void(const Encoder&, Vocabularies&)> count_terms;
};

}  // namespace polytome
