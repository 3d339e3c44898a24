#include "images/image_list.hpp"

#include <algorithm>
#include <numeric>

#include "base/fail.hpp"
#include "base/input_file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace polytome {
namespace {

namespace fs = std::filesystem;

bool is_hidden(const fs::path& path) {
  return path.filename().native().starts_with('.') || path.filename() == "__MACOSX";
}

bool is_named_as_picture(const fs::path& path) {
  return std::ranges::any_of(
      std::array{".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff"},
      [&](auto ending) { return equal_ignoring_case(path.extension().native(), ending); });
}

/// Returns the folder's pictures, sorted by path. Other files are listed in `ignored`.
std::vector<fs::path> pictures_in(const fs::path& folder, std::vector<std::string>& ignored) {
  constexpr int deepest = 16;  // This limit also ends a loop of symbolic links.
  std::vector<fs::path> found;
  for (fs::recursive_directory_iterator entry(folder,
                                              fs::directory_options::follow_directory_symlink);
       entry != end(entry); ++entry) {
    if (is_hidden(*entry)) {
      entry.disable_recursion_pending();
    } else if (entry->is_directory()) {
      if (entry.depth() == deepest)
        fail("{} has folders more than {} deep, or a link to itself",
             printable(folder.string(), 4096), deepest);
    } else if (is_named_as_picture(*entry) || is_picture_file(*entry)) {
      found.push_back(*entry);
    } else {
      ignored.push_back(entry->path().lexically_relative(folder));
    }
  }
  std::ranges::sort(found);
  return found;
}

PictureSize picture_size(std::span<const std::size_t> shape) {
  const PictureSize size{shape[0], shape[1], shape.size() > 2 ? shape[2] : 1};
  if (size.height == 0 || size.width == 0 || size.height > limits::pixels / size.width ||
      size.channels == 0 || size.channels > 4) {
    fail(
        "pictures must be [height, width] or [height, width, 1 to 4 channels], within {} million "
        "pixels, not [{}]",
        limits::pixels / 1'000'000, fmt::join(shape, ", "));
  }
  return size;
}

void name_columns(ImageList& image_list, std::vector<std::string> names) {
  image_list.header.columns = std::move(names);
  image_list.header.hints.resize(image_list.header.columns.size(), {.numeric = false});
  image_list.header.pictures = true;
  image_list.cells.resize(image_list.header.columns.size());
}

void read_cells(Reader& reader, const Selection& selection, ImageList& image_list) {
  ThreadPool pool(1);
  read_chunks(reader, selection, pool, {}, [&](const Chunk& chunk, std::size_t /*worker*/) {
    image_list.rows += chunk.rows;
    image_list.places.append_range(chunk.places);
    for (std::size_t i = 0; i < chunk.texts.size(); ++i)
      image_list.cells[i % chunk.text_slots].add(chunk.texts[i]);
    if (selection.numbers.empty()) return;
    image_list.owned_pixels.append(
        {std::get<const std::uint8_t*>(chunk.numbers.values), chunk.rows * chunk.numbers.columns});
  });
}

}  // namespace

bool is_picture_file(const fs::path& path) {
  std::error_code absent;
  return path != "-" && fs::is_regular_file(path, absent) &&
         looks_like_picture(InputFile(path).peek(16));
}

ImageList ImageList::of_paths(std::span<const fs::path> paths) {
  ImageList image_list{
      .header = {.source = paths.size() == 1 ? printable(paths[0].string(), 4096) : "the pictures",
                 .picture_column = 0}};
  name_columns(image_list, {"file", "label"});
  std::vector<std::string> ignored;
  std::array<std::size_t, 2> in_train{};  // These count files directly in train/, and below it.
  for (const fs::path& path : paths) {
    for (const fs::path& file :
         fs::is_directory(path) ? pictures_in(path, ignored) : std::vector{path}) {
      const fs::path within = file.lexically_relative(path);
      const std::string label = within.has_parent_path() ? within.begin()->string() : "";
      if (!is_utf8(file.native()))
        fail("the name {} is not UTF-8 text; rename it", quote(file.native()));
      if (label == "train") ++in_train.at(within.parent_path().has_parent_path() ? 1 : 0);
      image_list.cells[0].add(file.native());
      image_list.cells[1].add(composed(label));
      image_list.files.push_back(file == "-" ? "./-" : file);
    }
  }
  if (in_train[0] == 0 && in_train[1] > 0) {
    image_list.header.why_no_labels = fmt::format(
        "{0} has its classes' folders further down; give {0}/train", image_list.header.source);
  }
  image_list.rows = image_list.files.size();
  if (image_list.rows == 0)
    fail("{} holds no JPEG, PNG, BMP or TIFF file", image_list.header.source);
  std::ranges::sort(ignored);
  if (!ignored.empty()) {
    image_list.header.warnings.push_back(fmt::format(
        "Ignored {} that {} not JPEG, PNG, BMP or TIFF: {}", count_of(ignored.size(), "file"),
        ignored.size() == 1 ? "is" : "are", quote_some(ignored, 3)));
  }
  return image_list;
}

ImageList ImageList::of_manifest(Reader& table, std::size_t column, const fs::path& folder) {
  ImageList image_list{.header = table.header()};
  image_list.header.picture_column = column;
  name_columns(image_list, table.header().columns);
  Selection all{.texts = std::vector<std::size_t>(image_list.cells.size())};
  std::ranges::iota(all.texts, 0);
  read_cells(table, all, image_list);
  for (std::size_t row = 0; row < image_list.rows; ++row) {
    std::string path(image_list.cells[column][row]);
    std::ranges::replace(path, '\\', '/');  // The path may have been written on Windows.
    const std::array choices{folder / image_list.cells[column][row], folder / path,
                             "." / fs::path(path)};
    std::error_code absent;
    const auto* found = std::ranges::find_if(
        choices, [&](const fs::path& file) { return fs::is_regular_file(file, absent); });
    if (found == choices.end()) {
      fail("{}: there is no file {}; paths start from the table's folder",
           cell_name(image_list.header, image_list.places[row], column), quote(path));
    }
    image_list.files.push_back(*found);
  }
  return image_list;
}

ImageList ImageList::of_pixels(Reader& reader) {
  const Header& header = reader.header();
  ImageList image_list{.header = {.source = header.source, .why_no_labels = header.why_no_labels},
                       .size = picture_size(header.image_shape)};
  Selection selection{.numbers = std::vector<std::size_t>(image_list.size.values())};
  std::ranges::iota(selection.numbers, 0);
  if (header.why_no_labels.empty()) selection.texts = {image_list.size.values()};
  name_columns(image_list, std::vector<std::string>(selection.texts.size(), "label"));
  read_cells(reader, selection, image_list);
  image_list.pixels = image_list.owned_pixels.data();
  return image_list;
}

ImageList ImageList::of_images(const Images& images) {
  if (!images.files.empty()) {
    for (const fs::path& file : images.files) {
      if (fs::is_directory(file))
        fail("{} is a folder; give one file per row", quote(file.native()));
    }
    return of_paths(images.files);
  }
  if (!images.encoded.empty()) {
    return {.header = {.source = "the data", .pictures = true},
            .rows = images.encoded.size(),
            .encoded = images.encoded};
  }
  if (images.pixels == nullptr || images.count == 0) fail("there are no pictures");
  return {.header = {.source = "the data", .pictures = true},
          .rows = images.count,
          .size = picture_size(std::array{images.height, images.width, images.channels}),
          .pixels = images.pixels};
}

Picture ImageList::picture(std::size_t row, std::size_t least_side) const {
  if (!files.empty()) return read_picture(files[row], least_side);
  if (!encoded.empty())
    return decode_picture(encoded[row], fmt::format("in row {}", row + 1), least_side);
  Picture picture{size, {pixels + row * size.values(), pixels + (row + 1) * size.values()}};
  if (size.channels % 2 == 0) flatten_alpha(picture);
  return picture;
}

}  // namespace polytome
