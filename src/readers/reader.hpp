#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "base/thread_pool.hpp"
#include "data/chunk.hpp"

namespace polytome {

/// A table in some file format, read once from start to end.
class Reader {
 public:
  virtual ~Reader() = default;

  [[nodiscard]] const Header& header() const { return header_; }

  /// Call once, before fetching.
  virtual void select(const Selection& selection) { selection_ = selection; }
  /// Takes the next rows' bytes and sets `rows`; false at the end. Calls must not overlap.
  virtual bool fetch(Chunk& chunk) = 0;
  /// Turns a fetched chunk's bytes into its numbers and texts. Calls may overlap.
  virtual void decode(Chunk& chunk) const = 0;

 protected:
  /// Puts a cell's number in a slot of the chunk, or NaN and a gap. Throws if it is unusable.
  void put_number(Chunk& chunk, std::size_t row, std::size_t slot, std::string_view cell) const;
  /// For formats that hold numbers: lists the NaNs as gaps, and throws for an unusable value.
  void check_numbers(Chunk& chunk) const;

  Header header_;
  Selection selection_;
};

/// Chunks hold about this many bytes, so that each is decoded within one core's cache,
inline constexpr std::size_t chunk_bytes = std::size_t{128} << 10;
/// but all except the last have at least this many rows.
inline constexpr std::size_t least_chunk_rows = 16;

struct ReadRequest {
  ReadOptions options;
  std::vector<std::string> expected_names;  // Columns that the header should have, if there is one.
  bool expects_header = true;               // What to take where the first row could be either.
};

/// Recognizes the format by the file's first bytes.
std::unique_ptr<Reader> open_reader(const std::filesystem::path& path, const ReadRequest& request);
std::unique_ptr<Reader> open_frame(const Frame& frame, ReadRequest request);

using ChunkVisitor = std::function<void(const Chunk& chunk, std::size_t worker)>;

/// Decodes chunks in parallel. For each, one worker calls `process`, beside the other workers, and
/// then `commit`, alone and in the file's order. Of several errors, the first in the file is
/// thrown.
void read_chunks(Reader& reader, const Selection& selection, ThreadPool& pool,
                 const ChunkVisitor& process, const ChunkVisitor& commit);

}  // namespace polytome
