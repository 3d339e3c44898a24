#pragma once

#include "readers/reader.hpp"

namespace polytome {

/// A stream of record batches in Arrow's C interface. The stream is borrowed.
std::unique_ptr<Reader> open_arrow(ArrowArrayStream* stream, std::string source,
                                   const ReadOptions& options);

/// The same for a stream that `open` starts, and that the reader releases.
std::unique_ptr<Reader> open_arrow(const std::function<void(ArrowArrayStream*)>& open,
                                   std::string source, const ReadOptions& options);

}  // namespace polytome
