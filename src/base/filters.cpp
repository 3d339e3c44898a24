#include "base/filters.hpp"

#include <iconv.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace polytome {
namespace {

constexpr std::size_t block_bytes = std::size_t{64} << 10;

[[noreturn]] void damaged(const std::string& name, std::string_view format) {
  fail("{}: the {} data is damaged; copy or download the file again", name, format);
}

InputFile::Filter gzip_filter(const std::string& name) {
  const std::shared_ptr<z_stream> stream(new z_stream{}, [](z_stream* done) {
    inflateEnd(done);
    delete done;
  });
  if (inflateInit2(stream.get(), MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  return [stream, name](std::string_view& in, std::string& out) {
    // A gzip file may hold several members, with zero bytes as padding between them.
    if (stream->total_in == 0) in.remove_prefix(std::min(in.find_first_not_of('\0'), in.size()));
    out.resize(block_bytes);
    stream->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(in.data()));
    stream->avail_in = in.size();
    stream->next_out = reinterpret_cast<Bytef*>(out.data());
    stream->avail_out = out.size();
    const int status = inflate(stream.get(), Z_NO_FLUSH);
    if (status != Z_OK && status != Z_BUF_ERROR && status != Z_STREAM_END) damaged(name, "gzip");
    in.remove_prefix(in.size() - stream->avail_in);
    out.resize(out.size() - stream->avail_out);
    if (status == Z_STREAM_END) inflateReset(stream.get());
    return stream->total_in == 0;
  };
}

InputFile::Filter zstd_filter(const std::string& name) {
  const std::shared_ptr<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  return [context, name](std::string_view& in, std::string& out) {
    out.resize(block_bytes);
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t wanted = ZSTD_decompressStream(context.get(), &to, &from);
    if (ZSTD_isError(wanted) != 0) damaged(name, "zstd");
    in.remove_prefix(from.pos);
    out.resize(to.pos);
    return wanted == 0;
  };
}

}  // namespace

void check_growth(const std::string& name, std::size_t packed, std::size_t unpacked) {
  if (unpacked <= std::max(limits::unpacked_bytes, limits::unpacked_ratio * packed)) return;
  fail(
      "{} unpacks to more than {} MB and {} times its size; if you trust it, save it without "
      "compression",
      name, limits::unpacked_bytes >> 20, limits::unpacked_ratio);
}

bool unpack(InputFile& file) {
  const bool gzip = file.peek(2) == "\x1f\x8b";
  if (!gzip && file.peek(4) != "\x28\xb5\x2f\xfd") return false;
  const std::string name = file.name();
  const auto counted = [name, filter = gzip ? gzip_filter(name) : zstd_filter(name),
                        packed = std::size_t{0},
                        unpacked = std::size_t{0}](std::string_view& in, std::string& out) mutable {
    const std::size_t offered = in.size();
    const bool may_end = filter(in, out);
    check_growth(name, packed += offered - in.size(), unpacked += out.size());
    return may_end;
  };
  file.apply(counted, gzip ? "gzip data" : "zstd data");
  return true;
}

void convert_to_utf8(InputFile& file, const std::string& encoding) {
  iconv_t handle = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(handle) == -1) {
    fail<UsageError>("`encoding` takes a name that 'iconv -l' lists, such as cp1252, not {}",
                     quote(encoding));
  }
  const auto filter = [converter = std::shared_ptr<void>(handle, iconv_close), name = file.name(),
                       encoding,
                       line = std::size_t{1}](std::string_view& in, std::string& out) mutable {
    out.resize(block_bytes);
    char* from = const_cast<char*>(in.data());
    char* to = out.data();
    std::size_t left = in.size();
    std::size_t room = out.size();
    const bool stopped =
        iconv(converter.get(), &from, &left, &to, &room) == static_cast<std::size_t>(-1);
    const bool invalid = stopped && errno == EILSEQ;
    in.remove_prefix(in.size() - left);
    out.resize(out.size() - room);
    line += std::ranges::count(out, '\n');
    if (invalid) fail("{}, row {}: this is not {} text; check `encoding`", name, line, encoding);
    return true;
  };
  file.apply(filter, encoding + " text");
}

}  // namespace polytome
