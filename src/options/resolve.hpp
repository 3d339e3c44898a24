#pragma once

#include <string>

#include "polytome/options.hpp"

namespace polytome {

/// What, besides the options, decides which of them apply.
struct Circumstances {
  bool from_file = false;
  bool from_frame = false;
  bool has_validation = false;
  std::optional<ModelKind> start;  // The kind of the model that training carries on from.
};

/// Checks the options that are set, and gives a value to each other one that applies, except those
/// that follow from the data.
Options resolve(Options options, const Circumstances& circumstances);

/// Of a size such as "512M".
std::size_t bytes_in(std::string_view size);

void check_read_options(const ReadOptions& options);

/// The options that are set and that shape the model, as a JSON object.
std::string options_json(const Options& options);

}  // namespace polytome
