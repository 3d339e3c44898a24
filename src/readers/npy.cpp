#include "readers/npy.hpp"

#include <algorithm>
#include <charconv>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "readers/elements.hpp"

namespace polytome {
namespace {

/// Returns the text after "'key':" in the header, which is a Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t at = header.find(fmt::format("'{}':", key));
  return at == std::string_view::npos ? "" : trimmed(header.substr(at + key.size() + 3));
}

class NpyReader final : public Reader {
 public:
  explicit NpyReader(InputFile file) : file_(std::move(file)) {
    header_.source = file_.name();
    const std::string text = read_header();
    read_type(value_of(text, "descr"));
    const std::size_t axes = read_shape(value_of(text, "shape"));
    by_column_ = value_of(text, "fortran_order").starts_with("True");
    if (by_column_ && axes > 2) {
      fail("{} is in Fortran order; save numpy.ascontiguousarray of it", header_.source);
    }
  }

  bool fetch(Chunk& chunk) override {
    const std::size_t row_bytes = header_.columns.size() * type_->size;
    chunk.rows = std::min(rows_ - fetched_, std::max(least_chunk_rows, chunk_bytes / row_bytes));
    if (by_column_ && fetched_ == 0) read(whole_, rows_ * row_bytes);
    if (!by_column_) read(chunk.bytes, chunk.rows * row_bytes);
    if (chunk.rows == 0 && !file_.peek(1).empty()) {
      fail("{} holds more than one array; save each in its own file", header_.source);
    }
    number_rows(chunk, fetched_);
    return chunk.rows > 0;
  }

  void decode(Chunk& chunk) const override {
    chunk.prepare(selection_);
    const std::size_t size = type_->size;
    const std::size_t column_step = by_column_ ? rows_ * size : size;
    const std::vector<std::size_t>& numbers = selection_.numbers;
    const bool adjacent = !by_column_ && !numbers.empty() &&
                          numbers.back() - numbers[0] + 1 == numbers.size() &&
                          std::ranges::is_sorted(numbers);
    double* number = chunk.doubles.data();
    std::string_view* text = chunk.views.data();
    for (std::size_t r = 0; r < chunk.rows; ++r) {
      const char* row = by_column_ ? &whole_[(chunk.places[r] - 1) * size]
                                   : &chunk.bytes[r * header_.columns.size() * size];
      if (adjacent) type_->read_many(row + numbers[0] * size, {number, numbers.size()});
      for (std::size_t slot = 0; !adjacent && slot < numbers.size(); ++slot)
        number[slot] = type_->read(row + numbers[slot] * column_step);
      number += numbers.size();
      for (const std::size_t j : selection_.texts) {
        *text++ = chunk.hold(type_->spell(row + j * column_step));
      }
    }
    check_numbers(chunk);
  }

 private:
  /// Reads in pieces, so that a false size in the header cannot cause a huge allocation.
  void read(Buffer<char>& bytes, std::size_t count) {
    for (bytes.resize(0); bytes.size() < count;) {
      const std::size_t piece = std::min(count - bytes.size(), chunk_bytes);
      if (file_.read(bytes.extend(piece), piece) < piece) {
        fail("{} is cut short; copy or save the file again", header_.source);
      }
    }
  }

  std::string read_header() {
    constexpr std::size_t longest = 65'536;
    Buffer<char> bytes;
    read(bytes, 8);
    const std::size_t length_size = bytes[6] == 1 ? 2 : 4;
    read(bytes, length_size);
    const double length = element_type('u', length_size)->read(bytes.data());
    if (length > longest) fail("{} has a header of more than 64 KB", header_.source);
    read(bytes, static_cast<std::size_t>(length));
    return {bytes.data(), bytes.size()};
  }

  /// Parses a dtype such as '<f4'.
  void read_type(std::string_view text) {
    if (text.size() > 4 && text[0] == '\'' && text[4] == '\'') {
      type_ = element_type(text[2] == 'b' ? 'u' : text[2], text[3] - '0', text[1] == '>');
    }
    if (!type_) {
      fail("{} holds the type {}, not plain numbers; save it as floats or as CSV", header_.source,
           printable(text.substr(0, text.find(','))));
    }
  }

  /// Parses a shape such as (60000, 784), and returns the number of axes.
  std::size_t read_shape(std::string_view text) {
    text = text.substr(0, text.find(')'));
    std::size_t axes = 0;
    std::size_t columns = 1;
    for (std::size_t at = 0; (at = text.find_first_of("0123456789")) != std::string_view::npos;) {
      std::size_t extent = -1;
      text = {std::from_chars(text.begin() + at, text.end(), extent).ptr, text.end()};
      if (axes++ == 0) {
        rows_ = extent;
      } else {
        columns = std::min(columns * std::min(extent, limits::columns + 1), limits::columns + 1);
      }
    }
    if (axes < 2 || columns == 0 || rows_ > limits::rows) {
      fail("{} must hold a matrix of up to {} rows, with a row per example", header_.source,
           with_commas(limits::rows));
    }
    header_.number_columns(columns);
    return axes;
  }

  InputFile file_;
  std::optional<ElementType> type_;
  std::size_t rows_ = 0;
  bool by_column_ = false;
  Buffer<char> whole_;  // An array in Fortran order is held whole.
  std::size_t fetched_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_npy(InputFile file) {
  return std::make_unique<NpyReader>(std::move(file));
}

}  // namespace polytome
