#pragma once

#include "readers/reader.hpp"

namespace polytome {

/// Identifies the shard of the data that one process reads.
struct RankPart {
  std::size_t rank = 0;
  std::size_t ranks = 1;
};

/// Reads several files as one table, matching columns by name to the first file's header. A rank
/// gets whole files if there are enough for all ranks, and otherwise some chunks of each file.
std::unique_ptr<Reader> open_shards(std::span<const std::filesystem::path> paths,
                                    const ReadRequest& request, RankPart part = {});

/// Returns the tables that the paths name. A folder that holds only tables stands for those, in
/// name order. The result is empty if the paths name pictures.
std::vector<std::filesystem::path> find_tables(std::span<const std::filesystem::path> paths);

}  // namespace polytome
