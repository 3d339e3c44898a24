#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace polytome {

/// A borrowed, contiguous, row-major matrix. It is read in place, never copied.
struct Matrix {
  std::variant<const float*, const double*, const std::uint8_t*> values;
  std::size_t rows = 0;
  std::size_t columns = 0;
};

/// Labelled rows in memory. Give exactly one of `labels`, `distributions` and `indicators`.
struct Arrays {
  Matrix features;
  /// One class per row: an index into `classes` or, without `classes`, any integer.
  std::span<const std::int32_t> labels;
  /// [rows][classes] one-hot or soft targets.
  std::span<const float> distributions;
  /// [rows][labels] multi-label targets from 0 to 1; NaN means unknown.
  std::span<const float> indicators;
  /// Optional: one non-negative weight per row.
  std::span<const float> weights;
  /// Optional: the names of the classes or labels.
  std::vector<std::string> classes;
  /// Optional: the names by which the model finds its columns in a file.
  std::vector<std::string> feature_names;
};

/// A CSV or IDX file, plain or gzip ("-" is standard input), or arrays.
using Data = std::variant<std::filesystem::path, Arrays>;

/// The files that reading `path` may open: itself and, for IDX images, their labels.
std::vector<std::filesystem::path> files_of(const std::filesystem::path& path);

}  // namespace polytome
