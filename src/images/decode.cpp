#include <libexif/exif-data.h>
#include <png.h>
#include <tiffio.h>
#include <turbojpeg.h>

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_image.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "base/fail.hpp"
#include "base/input_file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "images/picture.hpp"

namespace polytome {
namespace {

using namespace std::string_view_literals;

bool is_jpeg(std::string_view start) { return start.starts_with("\xff\xd8\xff"); }
bool is_png(std::string_view start) { return start.starts_with("\x89PNG"); }
// The reserved bytes tell a BMP file from a table whose first column is named BMI.
bool is_bmp(std::string_view start) {
  return start.starts_with("BM") && start.size() >= 10 && start.substr(6, 4) == "\0\0\0\0"sv;
}
bool is_tiff(std::string_view start) {
  return std::ranges::any_of(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
                             [&](auto mark) { return start.starts_with(mark); });
}

const unsigned char* unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

void check_pixels(std::size_t height, std::size_t width) {
  if (height == 0 || width == 0 || height > limits::pixels / width) {
    fail("it has {} x {} pixels, and the limit is {} million", width, height,
         limits::pixels / 1'000'000);
  }
}

Picture blank_picture(std::size_t height, std::size_t width, std::size_t channels) {
  check_pixels(height, width);
  return {{height, width, channels}, std::vector<std::uint8_t>(height * width * channels)};
}

/// Reads the EXIF orientation from a JPEG file, or from "Exif\0\0" followed by the tags.
int exif_orientation(std::string_view bytes) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(unsigned_bytes(bytes), bytes.size()), exif_data_unref);
  const ExifEntry* entry =
      data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

/// Converts CMYK to RGB. JPEG stores the inks inverted, so red is stored cyan times stored black.
void remove_black(Picture& picture) {
  std::vector<std::uint8_t>& pixels = picture.pixels;
  for (std::size_t i = 0; i < pixels.size() / 4; ++i) {
    const unsigned black = pixels[4 * i + 3];
    for (std::size_t c = 0; c < 3; ++c) pixels[3 * i + c] = (pixels[4 * i + c] * black + 127) / 255;
  }
  picture.size.channels = 3;
}

Picture decode_jpeg(std::string_view bytes, std::size_t least_side) {
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
  const auto check = [&](int status) {
    if (status == 0) return;
    // Cameras write many harmless oddities, but these warnings mean that pixels are lost.
    const std::string_view message = tjGetErrorStr2(decoder.get());
    if (tjGetErrorCode(decoder.get()) == TJERR_FATAL ||
        std::ranges::any_of(std::array{"remature end", " bad ", "instead of RST"},
                            [&](auto words) { return message.contains(words); })) {
      fail("{}", message);
    }
  };
  int width = 0;
  int height = 0;
  int sampling = 0;
  int colours = 0;
  check(tjDecompressHeader3(decoder.get(), unsigned_bytes(bytes), bytes.size(), &width, &height,
                            &sampling, &colours));
  if (width == 0) fail("it ends before its pixels");
  check_pixels(height, width);
  tjscalingfactor scale{1, 8};
  while (scale.denom > 1 && std::cmp_less(std::min(width, height) / scale.denom, 2 * least_side))
    scale.denom /= 2;
  const bool inked = colours == TJCS_CMYK || colours == TJCS_YCCK;
  const int format = inked ? TJPF_CMYK : colours == TJCS_GRAY ? TJPF_GRAY : TJPF_RGB;
  Picture picture =
      blank_picture(TJSCALED(height, scale), TJSCALED(width, scale), tjPixelSize[format]);
  check(tjDecompress2(decoder.get(), unsigned_bytes(bytes), bytes.size(), picture.pixels.data(),
                      static_cast<int>(picture.size.width), 0,
                      static_cast<int>(picture.size.height), format, TJFLAG_LIMITSCANS));
  if (inked) remove_black(picture);
  picture.orientation = exif_orientation(bytes);
  return picture;
}

/// libpng's simple interface does not hand out the eXIf chunk.
int png_orientation(std::string_view bytes) {
  for (std::size_t at = 8; at + 8 <= bytes.size();) {
    const std::size_t length = png_get_uint_32(unsigned_bytes(bytes) + at);
    if (bytes.substr(at + 4, 4) == "eXIf")
      return exif_orientation(std::string("Exif\0\0"sv).append(bytes.substr(at + 8, length)));
    at += length + 12;
  }
  return 1;
}

Picture decode_png(std::string_view bytes) {
  png_image image{.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, decltype(&png_image_free)> closer(&image, png_image_free);
  if (png_image_begin_read_from_memory(&image, bytes.data(), bytes.size()) == 0)
    fail("{}", image.message);
  image.format &= PNG_FORMAT_FLAG_COLOR | PNG_FORMAT_FLAG_ALPHA;
  image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;  // Otherwise 16 bits would be taken for linear light.
  Picture picture =
      blank_picture(image.height, image.width, PNG_IMAGE_PIXEL_CHANNELS(image.format));
  if (png_image_finish_read(&image, nullptr, picture.pixels.data(), 0, nullptr) == 0)
    fail("{}", image.message);
  if ((image.format & PNG_FORMAT_FLAG_ALPHA) != 0) flatten_alpha(picture);
  picture.orientation = png_orientation(bytes);
  return picture;
}

Picture decode_bmp(std::string_view bytes) {
  int width = 0;
  int height = 0;
  int channels = 0;
  const auto size = static_cast<int>(bytes.size());
  std::uint32_t stated_size = 0;
  std::memcpy(&stated_size, bytes.data() + 2, sizeof stated_size);
  if (bytes.size() < stated_size) fail("it is cut short");
  if (stbi_info_from_memory(unsigned_bytes(bytes), size, &width, &height, &channels) == 0)
    fail("it is a kind of BMP that cannot be read");
  check_pixels(std::abs(std::int64_t{height}), std::abs(std::int64_t{width}));
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_memory(unsigned_bytes(bytes), size, &width, &height, &channels, 0),
      stbi_image_free);
  if (!pixels) fail("{}", stbi_failure_reason());
  Picture picture = blank_picture(height, width, channels);
  std::copy_n(pixels.get(), picture.pixels.size(), picture.pixels.data());
  if (channels == 4) flatten_alpha(picture);
  return picture;
}

TIFF* open_tiff(std::FILE* file) {
  const auto read = [](thandle_t from, void* out, tmsize_t size) -> tmsize_t {
    return std::fread(out, 1, size, static_cast<std::FILE*>(from));
  };
  const auto seek = [](thandle_t in, toff_t offset, int origin) -> toff_t {
    auto* stream = static_cast<std::FILE*>(in);
    return fseeko(stream, static_cast<off_t>(offset), origin) == 0 ? ftello(stream) : -1;
  };
  const auto size = [](thandle_t of) -> toff_t {
    auto* stream = static_cast<std::FILE*>(of);
    const off_t place = ftello(stream);
    const off_t end = fseeko(stream, 0, SEEK_END) == 0 ? ftello(stream) : 0;
    return fseeko(stream, place, SEEK_SET) == 0 ? end : 0;
  };
  const auto close = [](thandle_t /*file*/) { return 0; };
  return TIFFClientOpen("", "rm", file, read, read, seek, close, size, nullptr, nullptr);
}

Picture decode_tiff(std::string_view bytes) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      fmemopen(const_cast<char*>(bytes.data()), bytes.size(), "rb"), std::fclose);
  if (!file) throw std::bad_alloc();
  [[maybe_unused]] static const std::array silenced{TIFFSetErrorHandler(nullptr),
                                                    TIFFSetWarningHandler(nullptr)};
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(open_tiff(file.get()), TIFFClose);
  if (!tiff) fail("it is damaged or cut short");
  std::array<char, 1024> problem{};
  if (TIFFRGBAImageOK(tiff.get(), problem.data()) == 0) fail("{}", problem.data());
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint16_t orientation = ORIENTATION_TOPLEFT;
  // NOLINTBEGIN(*-vararg)
  TIFFGetField(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
  TIFFGetField(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
  TIFFGetField(tiff.get(), TIFFTAG_ORIENTATION, &orientation);
  // NOLINTEND(*-vararg)
  check_pixels(height, width);
  if (TIFFIsTiled(tiff.get()) != 0 && TIFFTileSize64(tiff.get()) > 8 * limits::pixels)
    fail("its tiles are too large");
  Picture picture = blank_picture(height, width, 4);
  // Asking for the file's own orientation leaves the rows as they are stored.
  if (TIFFReadRGBAImageOriented(tiff.get(), width, height,
                                reinterpret_cast<std::uint32_t*>(picture.pixels.data()),
                                orientation, 1) == 0) {
    fail("it is damaged or cut short");
  }
  flatten_alpha(picture, true);
  picture.orientation = orientation;
  return picture;
}

}  // namespace

bool looks_like_picture(std::string_view start) {
  return is_jpeg(start) || is_png(start) || is_bmp(start) || is_tiff(start);
}

Picture decode_picture(std::string_view bytes, std::string_view name, std::size_t least_side) {
  try {
    if (!looks_like_picture(bytes)) fail("it is not JPEG, PNG, BMP or TIFF");
    if (is_tiff(bytes)) return decode_tiff(bytes);
    if (is_jpeg(bytes)) return decode_jpeg(bytes, least_side);
    return is_png(bytes) ? decode_png(bytes) : decode_bmp(bytes);
  } catch (const DataError& error) {
    fail("cannot use the picture {}: {}; replace or remove it", name, printable(error.what(), 200));
  }
}

Picture read_picture(const std::filesystem::path& path, std::size_t least_side) {
  constexpr std::size_t most_bytes = 8 * limits::pixels;
  InputFile file(path);
  const std::size_t size =
      looks_like_picture(file.peek(16)) ? std::filesystem::file_size(path) : 16;
  if (size > most_bytes)
    fail("cannot use the picture {}: it is larger than {} MB", file.name(), most_bytes / 1'000'000);
  return decode_picture(file.peek(size), file.name(), least_side);
}

}  // namespace polytome
