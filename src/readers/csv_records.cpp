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

/// Returns the quote that closes a cell whose text starts at `text`, or null.
const char* closing_quote(const char* text, const char* end) {
  const char* quote = find(text, end, '"');
  while (quote != nullptr && quote + 1 < end && quote[1] == '"') quote = find(quote + 2, end, '"');
  return quote;
}

}  // namespace

bool is_blank(std::string_view record, char delimiter) {
  for (std::size_t i = 0; i < record.size(); ++i) {
    const char c = record[i];
    if (record.substr(i).starts_with("\"\"")) {
      ++i;
    } else if (c != delimiter && c != ' ' && c != '\t' && c != '\r' && c != '\x1a') {
      return false;
    }
  }
  return true;
}

const char* record_end(const char* begin, const char* end, const Dialect& dialect,
                       std::size_t& lines) {
  lines = 1;
  const char* line_end = find(begin, end, dialect.line_end);
  for (const char* at = begin; line_end != nullptr && dialect.quotes;) {
    const char* quote = find(at, line_end, '"');
    if (quote == nullptr) break;
    at = quote + 1;
    if (!opens_cell(begin, quote, dialect.delimiter)) continue;
    const char* closing = closing_quote(at, end);
    if (closing == nullptr) return nullptr;
    at = closing + 1;
    if (closing > line_end) {
      lines += dialect.from_sheet ? 0 : std::count(line_end, closing, dialect.line_end);
      line_end = find(at, end, dialect.line_end);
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
  if (at_end_) *bytes.extend(1) = dialect_.line_end;
}

bool RecordSplitter::next(Chunk& chunk, std::size_t least_rows, std::size_t least_bytes) {
  Buffer<char>& bytes = chunk.bytes;
  bytes.resize(leftover_.size());
  std::ranges::copy(leftover_, bytes.data());
  chunk.offsets.clear();
  chunk.row_places.clear();
  chunk.empty_rows.clear();
  std::size_t start = 0;
  std::size_t used = 0;  // The last non-blank record ends at this offset.
  while (chunk.row_places.size() < least_rows || used < least_bytes) {
    const char* begin = bytes.data() + start;
    std::size_t lines = 0;
    const char* end = start == bytes.size()
                          ? nullptr
                          : record_end(begin, bytes.data() + bytes.size(), dialect_, lines);
    if (end == nullptr) {
      if (at_end_ && start < bytes.size()) {
        fail("{}, row {}: a quote is never closed; write a quote within a cell as \"\"",
             file_.name(), line_);
      }
      if (at_end_ || (chunk.row_places.size() >= least_rows && used >= least_bytes / 2)) break;
      if (start > used) {  // Skipped records are dropped from the buffer.
        std::memmove(bytes.data() + used, begin, bytes.size() - start);
        bytes.resize(bytes.size() - (start - used));
        start = used;
      }
      read_more(bytes, start);
      continue;
    }
    const auto length = static_cast<std::size_t>(end - begin);
    const std::string_view record(begin, length - (length > 0 && end[-1] == '\r' ? 1 : 0));
    if (!is_blank(record, dialect_.delimiter) && record != header_) {
      chunk.offsets.push_back(start);
      chunk.offsets.push_back(start + record.size());
      chunk.row_places.push_back(line_);
      used = start + length + 1;
      if (empty_row_) chunk.empty_rows.push_back(*std::exchange(empty_row_, std::nullopt));
    } else if (!empty_row_ && !trimmed(record).empty() && record != header_) {
      empty_row_ = line_;
    }
    start += length + 1;
    line_ += lines;
  }
  leftover_.assign(bytes.data() + start, bytes.data() + bytes.size());
  chunk.rows = chunk.row_places.size();
  return chunk.rows > 0;
}

bool is_quoted(const char* cell, const char* end) {
  while (cell < end && *cell == ' ') ++cell;
  return cell < end && *cell == '"';
}

std::string_view next_cell(char*& cursor, const char* end, char delimiter) {
  while (cursor < end && *cursor == ' ') ++cursor;
  const char* const begin = cursor;
  char* out = cursor;
  if (const char* closing = is_quoted(cursor, end) ? closing_quote(cursor + 1, end) : nullptr) {
    for (++cursor; cursor < closing; cursor += *cursor == '"' ? 2 : 1) *out++ = *cursor;
    for (++cursor; cursor < end && *cursor != delimiter; ++cursor) *out++ = *cursor;
  } else {
    while (cursor < end && *cursor != delimiter) ++cursor;
    out = cursor;
  }
  return trimmed({begin, static_cast<std::size_t>(out - begin)});
}

}  // namespace polytome
