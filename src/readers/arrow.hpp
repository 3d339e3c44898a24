#pragma once

#include "readers/reader.hpp"

namespace polytome {

/// Reads record batches through Arrow's C stream interface. The caller still owns the stream.
std::unique_ptr<Reader> open_arrow(ArrowArrayStream* stream, std::string source,
                                   const ReadOptions& options);

/// Reads the Arrow stream that `open` starts. The reader owns and releases the stream.
std::unique_ptr<Reader> open_arrow(const std::function<void(ArrowArrayStream*)>& open,
                                   std::string source, const ReadOptions& options);

}  // namespace polytome
