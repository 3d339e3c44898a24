#include "base/input_file.hpp"

#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <system_error>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace polytome {
namespace {

[[noreturn]] void cannot_read(const std::string& name, int error) {
  throw FileError(fmt::format("cannot read {}: {}", name, std::generic_category().message(error)),
                  error);
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path)
    : name_(path == "-" ? "standard input" : printable(path.string(), 4096)),
      file_(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe"), gzclose) {
  if (!file_) cannot_read(name_, errno);
  gzbuffer(file_.get(), 1U << 15);
}

bool InputFile::compressed() const { return gzdirect(file_.get()) == 0; }

std::string_view InputFile::peek(std::size_t count) {
  if (const std::size_t held = peeked_.size(); held < count) {
    peeked_.resize(count);
    peeked_.resize(held + read_file(peeked_.data() + held, count - held));
  }
  return std::string_view(peeked_).substr(0, count);
}

std::size_t InputFile::read(char* out, std::size_t count) {
  const std::size_t held = peeked_.copy(out, count);
  peeked_.erase(0, held);
  return held + read_file(out + held, count - held);
}

std::size_t InputFile::read_file(char* out, std::size_t count) {
  const std::size_t got = gzfread(out, 1, count, file_.get());
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) cannot_read(name_, errno);
  if (status != Z_OK) {
    fail("{}: the gzip data is {}; copy or download the file again", name_,
         status == Z_BUF_ERROR ? "cut short" : "damaged");
  }
  return got;
}

}  // namespace polytome
