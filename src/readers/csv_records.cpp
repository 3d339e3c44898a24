#include "readers/csv_records.hpp"

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "readers/reader.hpp"

namespace polytome {
namespace {

const char* find(const char* begin, const char* end, char wanted) {
  return static_cast<const char*>(std::memchr(begin, wanted, end - begin));
}

/// A quote opens a cell only at its start; elsewhere, as in 5" disk, it is text.
bool opens_cell(const char* record, const char* quote, char delimiter) {
  while (quote > record && quote[-1] == ' ') --quote;
  return quote == record || quote[-1] == delimiter;
}

/// The quote that closes a cell whose text starts at `text`, or null.
const char* closing_quote(const char* text, const char* end) {
  const char* quote = find(text, end, '"');
  while (quote != nullptr && quote + 1 < end && quote[1] == '"') quote = find(quote + 2, end, '"');
  return quote;
}

}  // namespace

RecordSplitter::RecordSplitter(InputFile file, char delimiter, char line_end)
    : file_(std::move(file)), delimiter_(delimiter), line_end_(line_end) {}

const char* RecordSplitter::find_end(const char* begin, const char* end, std::size_t& lines) const {
  lines = 1;
  const char* line_end = find(begin, end, line_end_);
  for (const char* at = begin; line_end != nullptr;) {
    const char* quote = find(at, line_end, '"');
    if (quote == nullptr) break;
    at = quote + 1;
    if (!opens_cell(begin, quote, delimiter_)) continue;
    const char* closing = closing_quote(at, end);
    if (closing == nullptr) return nullptr;
    at = closing + 1;
    if (closing > line_end) {
      lines += std::count(line_end, closing, line_end_);
      line_end = find(at, end, line_end_);
    }
  }
  return line_end;
}

void RecordSplitter::read_more(Buffer<char>& bytes, std::size_t record_start) {
  const std::size_t pending = bytes.size() - record_start;
  if (pending > limits::record_bytes) {
    fail("{}, row {}: the row is longer than {} MB; check for a quote that is never closed",
         file_.name(), line_, limits::record_bytes >> 20);
  }
  // Doubling keeps the rescanning of a long record linear.
  const std::size_t wanted =
      std::min(std::max(chunk_bytes, pending), limits::record_bytes + 1 - pending);
  const std::size_t got = file_.read(bytes.extend(wanted), wanted);
  bytes.resize(bytes.size() - wanted + got);
  at_end_ = got < wanted;
  if (at_end_) *bytes.extend(1) = line_end_;
}

bool RecordSplitter::next(Chunk& chunk, std::size_t least_rows, std::size_t least_bytes) {
  Buffer<char>& bytes = chunk.bytes;
  bytes.resize(carried_.size());
  std::ranges::copy(carried_, bytes.data());
  chunk.offsets.clear();
  chunk.places.clear();
  std::size_t start = 0;
  std::size_t used = 0;  // the end of the last record with content
  while (chunk.places.size() < least_rows || used < least_bytes) {
    const char* begin = bytes.data() + start;
    std::size_t lines = 0;
    const char* end =
        start == bytes.size() ? nullptr : find_end(begin, bytes.data() + bytes.size(), lines);
    if (end == nullptr) {
      if (at_end_ && start < bytes.size()) {
        fail("{}, row {}: a quote is never closed; write a quote within a cell as \"\"",
             file_.name(), line_);
      }
      if (at_end_ || (chunk.places.size() >= least_rows && used >= least_bytes / 2)) break;
      if (start > used) {  // Empty records take no room.
        std::memmove(bytes.data() + used, begin, bytes.size() - start);
        bytes.resize(bytes.size() - (start - used));
        start = used;
      }
      read_more(bytes, start);
      continue;
    }
    const auto length = static_cast<std::size_t>(end - begin);
    const auto is_filler = [&](char c) {
      return c == delimiter_ || c == ' ' || c == '\t' || c == '\r';
    };
    if (!std::all_of(begin, end, is_filler)) {
      chunk.offsets.push_back(start);
      chunk.offsets.push_back(start + length - (end[-1] == '\r' ? 1 : 0));
      chunk.places.push_back(line_);
      used = start + length + 1;
    }
    start += length + 1;
    line_ += lines;
  }
  carried_.assign(bytes.data() + start, bytes.data() + bytes.size());
  chunk.rows = chunk.places.size();
  return chunk.rows > 0;
}

std::string_view next_cell(char*& cursor, const char* end, char delimiter) {
  while (cursor < end && *cursor == ' ') ++cursor;
  const char* const begin = cursor;
  char* out = cursor;
  if (const char* closing =
          cursor < end && *cursor == '"' ? closing_quote(cursor + 1, end) : nullptr) {
    for (++cursor; cursor < closing; cursor += *cursor == '"' ? 2 : 1) *out++ = *cursor;
    for (++cursor; cursor < end && *cursor != delimiter; ++cursor) *out++ = *cursor;
  } else {
    while (cursor < end && *cursor != delimiter) ++cursor;
    out = cursor;
  }
  return trimmed({begin, static_cast<std::size_t>(out - begin)});
}

}  // namespace polytome
