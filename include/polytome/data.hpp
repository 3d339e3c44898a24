#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "polytome/options.hpp"

struct ArrowArrayStream;

namespace polytome {

/// Receives one line of text for the user.
using OnNote = std::function<void(std::string_view)>;

/// A borrowed, contiguous, row-major matrix. It is read in place, never copied.
struct Matrix {
  std::variant<const float*, const double*, const std::uint8_t*> values;
  std::size_t rows = 0;
  std::size_t columns = 0;
};

/// A borrowed matrix in compressed sparse rows: row r's entries run from starts[r] to
/// starts[r + 1], in any order.
struct SparseMatrix {
  const std::int64_t* starts = nullptr;
  const std::int32_t* indices = nullptr;
  const float* values = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
};

/// Views `count` consecutive rows of a matrix.
inline Matrix some_rows(Matrix matrix, std::size_t first, std::size_t count) {
  std::visit([&](auto*& values) { values += first * matrix.columns; }, matrix.values);
  matrix.rows = count;
  return matrix;
}

inline SparseMatrix some_rows(const SparseMatrix& matrix, std::size_t first, std::size_t count) {
  return {matrix.starts + first, matrix.indices, matrix.values, count, matrix.columns};
}

/// CSV text in memory.
struct CsvText {
  std::string_view text;
  ReadOptions options;
};

/// Pictures are either borrowed bytes as [count][height][width][channels], grey or RGB with
/// optional alpha, or one file per row, given by its path or by its borrowed contents.
struct Images {
  const std::uint8_t* pixels = nullptr;
  std::size_t count = 0;
  std::size_t height = 0;
  std::size_t width = 0;
  std::size_t channels = 1;
  std::vector<std::filesystem::path> files;
  std::optional<std::string> backbone;  ///< A model that was trained with a backbone needs it.
  std::vector<std::string_view> encoded;
};

/// A table of mixed columns, or pictures. An Arrow C stream is read to its end; the caller releases
/// it.
using Frame = std::variant<ArrowArrayStream*, CsvText, Images>;

/// Labelled rows in memory. Give one of `features`, `sparse` and `frame`, and one of `labels`,
/// `distributions` and `indicators`.
struct Arrays {
  Matrix features;  ///< NaN means missing.
  SparseMatrix sparse;
  std::optional<Frame> frame;
  /// One class per row: an index into `classes` or, without `classes`, any integer.
  std::span<const std::int32_t> labels;
  /// [rows][classes] one-hot or soft targets.
  std::span<const float> distributions;
  /// [rows][labels] multi-label targets from 0 to 1; NaN means unknown.
  std::span<const float> indicators;
  /// Weights are optional: one per row, and none negative.
  std::span<const float> weights;
  /// Groups and times are optional, one per row. Validation keeps the rows of a group together, and
  /// tests on rows that come later than those it trains on.
  std::span<const std::int64_t> groups;
  std::span<const double> times;
  /// The names of the classes or labels are optional.
  std::vector<std::string> classes;
  /// These optional names of `features` let the model find its columns in a file.
  std::vector<std::string> feature_names;
};

/// Files with the same columns, read as one table.
struct Shards {
  std::vector<std::filesystem::path> paths;
};

/// A table, with its labels among its columns, that comes as an Arrow C stream.
struct ArrowSource {
  /// Starts the stream from its beginning. It is released when it has been read.
  std::function<void(ArrowArrayStream* out)> open;
  bool repeatable = true;  ///< Data that exceeds memory needs `open` to be callable again.
};

/// A path names a file in a format of docs/data.md ("-" is standard input), or a folder of pictures
/// or of shards.
using Data = std::variant<std::filesystem::path, Arrays, Shards, ArrowSource>;

/// Returns whether the data can be read more than once. A pipe cannot.
bool is_repeatable(const Data& data);

/// Lists what reading `path` may open: the file itself, an IDX file's labels, or a folder's shards.
std::vector<std::filesystem::path> files_of(const std::filesystem::path& path);

/// Returns whether a regular file starts with the signature of JPEG, PNG, BMP or TIFF.
bool is_picture_file(const std::filesystem::path& path);

}  // namespace polytome
