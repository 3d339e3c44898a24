#pragma once

#include <string>

#include "polytome/options.hpp"

namespace polytome {

/// These facts, together with the options themselves, decide which options apply.
struct Circumstances {
  bool from_file = false;
  bool from_frame = false;
  bool has_validation = false;
  std::optional<ModelKind> start;  // Training continues from a model of this kind.
};

/// Checks the options that are set, and fills in the default of every other option that applies.
/// Defaults that depend on the data are left unset.
Options resolve(Options options, const Circumstances& circumstances);

/// Converts a size such as "512M" to bytes.
std::size_t bytes_in(std::string_view size);

void check_read_options(const ReadOptions& options);

/// Returns a JSON object of the options that are set and that affect the model.
std::string options_json(const Options& options);

}  // namespace polytome
