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

/// CSV text in memory.
struct CsvText {
  std::string_view text;
  ReadOptions options;
};

/// A table of mixed columns. An Arrow C stream is read to its end; the caller releases it.
using Frame = std::variant<ArrowArrayStream*, CsvText>;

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
  /// Optional: one non-negative weight per row.
  std::span<const float> weights;
  /// Optional, one per row. Validation keeps the rows of a group together, and tests on rows
  /// that come later than those it trains on.
  std::span<const std::int64_t> groups;
  std::span<const double> times;
  /// Optional: the names of the classes or labels.
  std::vector<std::string> classes;
  /// Optional: the names of `features`, by which the model finds its columns in a file.
  std::vector<std::string> feature_names;
};

/// A file in a format of docs/data.md ("-" is standard input), or arrays.
using Data = std::variant<std::filesystem::path, Arrays>;

/// The files that reading `path` may open: itself and, for IDX images, their labels.
std::vector<std::filesystem::path> files_of(const std::filesystem::path& path);

}  // namespace polytome
