// Chooses the reader for a file or a frame.
#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/filters.hpp"
#include "base/text.hpp"
#include "options/resolve.hpp"
#include "readers/arrow.hpp"
#include "readers/csv.hpp"
#include "readers/idx.hpp"
#include "readers/libsvm.hpp"
#include "readers/npy.hpp"
#include "readers/parquet.hpp"
#include "readers/xlsx.hpp"

namespace polytome {
namespace {

[[noreturn]] void refuse(const InputFile& file, std::string_view format) {
  fail("{} is {}, which cannot be read; save it as CSV", file.name(), format);
}

void refuse_binary_formats(InputFile& file) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 8> signatures{{
      {"\xd0\xcf\x11\xe0", "an Excel 97-2003 or password-protected workbook"},
      {"ARROW1", "a Feather file"},
      {"SQLite format", "an SQLite database"},
      {"\x89HDF", "an HDF5 file"},
      {"MATLAB 5.0", "a MATLAB file"},
      {"%PDF-", "a PDF document"},
      {"\3757zXZ", "compressed with xz"},
      {"BZh91", "compressed with bzip2"},
  }};
  const std::string_view start = file.peek(300);
  if (start.find("{\"__metadata__\"") == 8) {
    fail("{} is a model, where data was expected; check the order of the arguments", file.name());
  }
  if (start.starts_with("\x89PNG") || start.starts_with("\xff\xd8\xff")) {
    fail("{} is a picture, which is read only from a plain file", file.name());
  }
  if (start.size() == 300 && start.substr(257).starts_with("ustar")) refuse(file, "a tar archive");
  for (const auto& [signature, format] : signatures) {
    if (start.starts_with(signature)) refuse(file, format);
  }
}

void refuse_text_formats(InputFile& file) {
  std::string_view text = file.peek(std::size_t{64} << 10);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") ||
      std::ranges::count(text.substr(0, 8), '\0') > 1) {
    fail("{} is not UTF-8 text; if it is UTF-16 text, give `encoding` utf-16", file.name());
  }
  const auto skip_spaces = [&] {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  };
  for (skip_spaces(); text.starts_with('%'); skip_spaces()) {  // This skips ARFF comments.
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
  const auto starts_with = [&](std::string_view start) {
    return equal_ignoring_case(text.substr(0, start.size()), start);
  };
  if (starts_with("@relation")) refuse(file, "an ARFF file");
  if (starts_with("<?xml") || starts_with("<html") || starts_with("<!doctype")) {
    refuse(file, "XML or HTML");
  }
  for (const char* json : {"{\"", "[{", "{\n", "[\n", "{\r", "[\r"}) {
    if (starts_with(json)) refuse(file, "JSON");
  }
}

std::unique_ptr<Reader> open_text(InputFile file, const ReadRequest& request, bool may_be_sparse) {
  if (request.options.encoding) convert_to_utf8(file, *request.options.encoding);
  if (file.peek(3) == "\xef\xbb\xbf") file.skip(3);
  refuse_text_formats(file);
  if (may_be_sparse && looks_like_libsvm(file.peek(std::size_t{64} << 10))) {
    return open_libsvm(std::move(file));
  }
  return open_csv(std::move(file), request);
}

}  // namespace

std::unique_ptr<Reader> open_reader(const std::filesystem::path& path, const ReadRequest& request) {
  check_read_options(request.options);
  InputFile file(path);
  const bool packed = unpack(file);
  if (looks_like_idx(file.peek(4))) return open_idx(std::move(file), path);
  if (file.peek(6) == "\x93NUMPY") return open_npy(std::move(file));
  const bool is_parquet = file.peek(5) == "PAR1\x15";
  if (is_parquet || file.peek(4) == "PK\3\4") {
    if (packed || path == "-" || !std::filesystem::is_regular_file(path)) {
      fail("{} is {}, which is read only from a plain file", file.name(),
           is_parquet ? "Parquet" : "a workbook or a zip archive");
    }
    return is_parquet ? open_parquet(path, file.name(), request.options)
                      : open_xlsx(path, file.name(), request);
  }
  refuse_binary_formats(file);
  return open_text(std::move(file), request, !request.options.delimiter);
}

std::unique_ptr<Reader> open_frame(const Frame& frame, ReadRequest request) {
  const std::string name = "the data";
  if (const auto* csv = std::get_if<CsvText>(&frame)) {
    check_read_options(csv->options);
    request.options = csv->options;
    return open_text(InputFile::of_bytes(name, csv->text), request, false);
  }
  return open_arrow(std::get<ArrowArrayStream*>(frame), name, request.options);
}

}  // namespace polytome
