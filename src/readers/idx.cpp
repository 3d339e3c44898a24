#include "readers/idx.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "base/fail.hpp"
#include "base/filters.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "readers/elements.hpp"
#include "readers/shards.hpp"

namespace polytome {
namespace {

std::optional<ElementType> find_type(char code) {
  switch (code) {
    case 0x08: return element_type('u', 1, true);
    case 0x09: return element_type('i', 1, true);
    case 0x0b: return element_type('i', 2, true);
    case 0x0c: return element_type('i', 4, true);
    case 0x0d: return element_type('f', 4, true);
    case 0x0e: return element_type('f', 8, true);
    default: return std::nullopt;
  }
}

/// Reads an IDX file's header, and leaves the file at its first element.
struct IdxArray {
  explicit IdxArray(InputFile input) : file(std::move(input)) {
    if (!looks_like_idx(file.peek(4))) fail("{} is not an IDX file", file.name());
    std::array<char, 4> word{};
    read(word.data(), word.size());
    type = find_type(word[2]);
    for (int dimension = static_cast<unsigned char>(word[3]); dimension > 0; --dimension) {
      read(word.data(), word.size());
      shape.push_back(static_cast<std::size_t>(element_type('u', 4, true)->read(word.data())));
      if (shape.size() > 1) row_size *= shape.back();
      if (row_size == 0 || row_size > limits::columns) {
        fail("{}: an image must have from 1 to {} values", file.name(),
             with_commas(limits::columns));
      }
    }
    rows = shape.front();
    shape.erase(shape.begin());
  }

  void read(char* out, std::size_t bytes) {
    if (file.read(out, bytes) < bytes) {
      fail("{} is cut short; copy or download the file again", file.name());
    }
  }

  void require_end() {
    if (!file.peek(1).empty()) {
      fail("{} holds more than the {} that its header states", file.name(), count_of(rows, "row"));
    }
  }

  InputFile file;
  std::optional<ElementType> type;
  std::size_t rows = 0;
  std::vector<std::size_t> shape;  // This is the shape of one row.
  std::size_t row_size = 1;
};

/// train-images-idx3-ubyte.gz goes with train-labels-idx1-ubyte.gz, compressed or not.
std::filesystem::path labels_path(std::filesystem::path images) {
  std::string name = images.filename();
  if (const auto at = name.rfind("images"); at != std::string::npos) name.replace(at, 6, "labels");
  if (const auto at = name.rfind("idx"); at != std::string::npos && at + 3 < name.size() &&
                                         name[at + 3] > '1' && name[at + 3] <= '9') {
    name[at + 3] = '1';
  }
  const auto same = images.replace_filename(name);
  const auto other =
      images.replace_filename(name.ends_with(".gz") ? same.stem().string() : name + ".gz");
  return !std::filesystem::exists(same) && std::filesystem::exists(other) ? other : same;
}

class IdxReader final : public Reader {
 public:
  IdxReader(InputFile file, const std::filesystem::path& path) : images_(std::move(file)) {
    header_.source = images_.file.name();
    if (images_.shape.empty()) {
      fail("{} holds labels; give the images file, and its labels are found beside it",
           header_.source);
    }
    header_.image_shape = images_.shape;
    header_.has_bytes = images_.type->is_byte;
    const std::size_t axes = images_.shape.size();
    header_.has_byte_pixels =
        images_.type->is_byte && (axes == 2 || (axes == 3 && images_.shape[2] <= 4));
    for (std::size_t i = 1; i <= images_.row_size; ++i) {
      header_.columns.push_back(fmt::format("pixel{}", i));
    }
    const std::filesystem::path beside = labels_path(path);
    if (beside != path && std::filesystem::exists(beside)) {
      labels_path_ = beside;
      header_.columns.emplace_back("label");
    } else {
      header_.why_no_labels = fmt::format(
          "{} has no labels file beside it; NAME-images-idx3-ubyte needs NAME-labels-idx1-ubyte",
          header_.source);
    }
    header_.hints.resize(header_.columns.size());
    header_.named = false;
  }

  void select(const Selection& selection) override {
    const std::size_t label = images_.row_size;
    if (selection.numbers.size() != images_.row_size || selection.numbers.back() + 1 != label) {
      fail("{}: the features of an IDX file are all of its pixels", header_.source);
    }
    Reader::select(selection);
    if (!std::ranges::contains(selection.texts, label)) return;
    InputFile labels(labels_path_);
    unpack(labels);
    labels_.emplace(std::move(labels));
    if (labels_->row_size != 1 || labels_->rows != images_.rows) {
      fail("{} has {}, but {} has {}", header_.source, count_of(images_.rows, "image"),
           labels_->file.name(), count_of(labels_->rows * labels_->row_size, "label"));
    }
  }

  bool fetch(Chunk& chunk) override {
    const std::size_t row_bytes = images_.row_size * images_.type->size;
    chunk.rows =
        std::min(images_.rows - fetched_, std::max(least_chunk_rows, chunk_bytes / row_bytes));
    if (chunk.rows == 0) {
      images_.require_end();
      if (labels_) labels_->require_end();
      return false;
    }
    chunk.bytes.resize(0);
    images_.read(chunk.bytes.extend(chunk.rows * row_bytes), chunk.rows * row_bytes);
    if (labels_) {
      const std::size_t label_bytes = chunk.rows * labels_->type->size;
      labels_->read(chunk.bytes.extend(label_bytes), label_bytes);
    }
    number_rows(chunk, fetched_);
    return true;
  }

  void decode(Chunk& chunk) const override {
    const std::size_t pixels = images_.row_size;
    if (images_.type->is_byte) {
      chunk.prepare({.texts = selection_.texts});
      chunk.numbers = {reinterpret_cast<const std::uint8_t*>(chunk.bytes.data()), chunk.rows,
                       pixels};
    } else {
      chunk.prepare(selection_);
      for (std::size_t i = 0; i < chunk.doubles.size(); ++i) {
        chunk.doubles[i] = images_.type->read(&chunk.bytes[i * images_.type->size]);
      }
      check_numbers(chunk);
    }
    for (std::size_t i = 0; i < chunk.views.size(); ++i) {
      const std::size_t column = selection_.texts[i % chunk.text_slots];
      chunk.views[i] = chunk.hold(spell_number(value(chunk, i / chunk.text_slots, column)));
    }
  }

 private:
  [[nodiscard]] double value(const Chunk& chunk, std::size_t row, std::size_t column) const {
    const std::size_t pixels = images_.row_size;
    const std::size_t size = images_.type->size;
    if (column < pixels) return images_.type->read(&chunk.bytes[(row * pixels + column) * size]);
    return labels_->type->read(
        &chunk.bytes[chunk.rows * pixels * size + row * labels_->type->size]);
  }

  IdxArray images_;
  std::filesystem::path labels_path_;
  std::optional<IdxArray> labels_;
  std::size_t fetched_ = 0;
};

}  // namespace

std::vector<std::filesystem::path> files_of(const std::filesystem::path& path) {
  if (std::error_code absent; std::filesystem::is_directory(path, absent))
    return find_tables({&path, 1});
  if (!path.filename().native().contains("idx") && !path.filename().native().contains("ubyte")) {
    return {path};
  }
  return {path, labels_path(path)};
}

bool looks_like_idx(std::string_view start) {
  return start.size() == 4 && start[0] == 0 && start[1] == 0 && find_type(start[2]) &&
         start[3] >= 1 && start[3] <= 8;
}

std::unique_ptr<Reader> open_idx(InputFile file, const std::filesystem::path& path) {
  return std::make_unique<IdxReader>(std::move(file), path);
}

}  // namespace polytome
