#pragma once

#include "readers/reader.hpp"

namespace polytome {

/// A stream of record batches in Arrow's C interface. The stream is borrowed.
std::unique_ptr<Reader> open_arrow(ArrowArrayStream* stream, std::string source,
                                   const ReadOptions& options);

}  // namespace polytome
