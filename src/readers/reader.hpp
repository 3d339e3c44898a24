#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "base/thread_pool.hpp"
#include "data/chunk.hpp"

namespace polytome {

/// A Reader reads a table in some file format, once, from start to end.
class Reader {
 public:
  virtual ~Reader() = default;

  [[nodiscard]] const Header& header() const { return header_; }

  /// Chooses the columns to read. Call it once, before fetching.
  virtual void select(const Selection& selection) { selection_ = selection; }
  /// Reads the next rows' bytes and sets `rows`, or returns false at the end. Calls must be serial.
  virtual bool fetch(Chunk& chunk) = 0;
  /// Parses a fetched chunk's bytes into numbers and texts. Several threads may call it at once.
  virtual void decode(Chunk& chunk) const = 0;

 protected:
  /// Parses a cell into a number slot, or stores NaN and records a gap. Throws if it is unusable.
  void put_number(Chunk& chunk, std::size_t row, std::size_t slot, std::string_view cell) const;
  /// Checks a binary format's numbers: records each NaN as a gap, and throws for an unusable value.
  void check_numbers(Chunk& chunk) const;

  Header header_;
  Selection selection_;
};

/// A chunk holds about this many bytes, so that it is decoded within one core's cache.
inline constexpr std::size_t chunk_bytes = std::size_t{128} << 10;
/// Every chunk but the last has at least this many rows, even if that takes more bytes.
inline constexpr std::size_t least_chunk_rows = 16;

struct ReadRequest {
  ReadOptions options;
  std::vector<std::string> expected_names;  // A header, if there is one, should have these names.
  bool expects_header = true;  // This decides if the first row could be header or data.
};

/// Recognizes the format by the file's first bytes.
std::unique_ptr<Reader> open_reader(const std::filesystem::path& path, const ReadRequest& request);
std::unique_ptr<Reader> open_frame(const Frame& frame, ReadRequest request);

using ChunkVisitor = std::function<void(const Chunk& chunk, std::size_t worker)>;

/// Decodes chunks in parallel. For each chunk, one worker calls `process` concurrently with the
/// others, then `commit` alone and in file order. The earliest error in the file is thrown.
void read_chunks(Reader& reader, const Selection& selection, ThreadPool& pool,
                 const ChunkVisitor& process, const ChunkVisitor& commit);

}  // namespace polytome
