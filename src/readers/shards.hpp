#pragma once

#include "readers/reader.hpp"

namespace polytome {

/// One process's part of the data.
struct RankPart {
  std::size_t rank = 0;
  std::size_t ranks = 1;
};

/// Several files as one table, with the first one's header; the others' columns are matched to it
/// by name. A part is whole files if there are enough, and otherwise some chunks of each.
std::unique_ptr<Reader> open_shards(std::span<const std::filesystem::path> paths,
                                    const ReadRequest& request, RankPart part = {});

/// The tables that the paths name, where a folder of nothing but tables stands for those in the
/// order of their names. Empty if the paths name pictures.
std::vector<std::filesystem::path> find_tables(std::span<const std::filesystem::path> paths);

}  // namespace polytome
